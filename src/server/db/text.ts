/** PostgreSQL's text cannot hold a NUL, and SQLite's is read back cut at one. */
export function withoutNul(text: string): string {
  return text.includes('\0') ? text.replaceAll('\0', '\uFFFD') : text;
}

/** As a database would give it back, for text that is to be a key. */
export function storableText(text: string): string {
  return text.replace(/[\0\p{Surrogate}]/gu, '\uFFFD');
}

/** A query's parameter, in a form that both databases can hold. */
export function storable(value: unknown): unknown {
  return typeof value === 'string' ? withoutNul(value) : value;
}
