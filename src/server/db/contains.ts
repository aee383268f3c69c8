import { type Expression, type SqlBool, sql } from 'kysely';

/** Whether the text holds these characters, in either case. PostgreSQL refuses a NUL, which no stored text has. */
export function contains(text: Expression<unknown>, part: string): Expression<SqlBool> {
  const escaped = part.toLowerCase().replaceAll('\0', '').replace(/[!%_]/g, '!$&');
  return sql`lower(${text}) like ${`%${escaped}%`} escape '!'`;
}
