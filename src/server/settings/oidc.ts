import * as z from 'zod';
import { role } from '../../contract/api/accounts.ts';
import { name } from '../../contract/api/common.ts';
import { MAX_TOKEN_LIFETIME_S } from '../../contract/api/tokens.ts';
import { timeLimit } from '../../formats/setting-values.ts';

const text = z.string('write text, in quotes if it looks like a number.').min(1);
const lifetime = timeLimit.pipe(z.number().max(MAX_TOKEN_LIFETIME_S, 'write at most 100 years.'));

/** The issuer is judged at each sign-in and not here, so that a wrong one cannot stop the server or refuse jobs. */
export const oidcSettings = z.strictObject({
  issuer: text,
  client_id: text,
  client_secret: text.optional(),
  client_auth: z.enum(['basic', 'post']).optional(),
  display_name: text.optional(),
  scopes: z.array(text).optional(),
  email_domains: z.array(text).min(1).optional(),
  username_claim: text.optional(),
  groups_claim: text.optional(),
  groups: z.array(text).default(['*']),
  group_names: z.record(z.string(), name).default({}),
  roles: z.partialRecord(role, z.array(text)).optional(),
  default_role: z.enum(['operator', 'viewer', 'none']).default('viewer'),
  token_lifetime: lifetime.default(7 * 86_400),
  max_token_lifetime: lifetime.optional(),
});

export type OidcSettings = z.output<typeof oidcSettings>;
