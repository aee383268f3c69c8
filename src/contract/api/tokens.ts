import * as z from 'zod';
import { name, timestamp } from './common.ts';

/** A later time would need more than four digits for its year, and would then sort wrongly. */
export const MAX_TOKEN_LIFETIME_S = 100 * 365 * 86_400;

export const token = z.object({
  id: z.string(),
  user: z.string(),
  label: z.string(),
  created_at: timestamp,
  expires_at: timestamp.nullable(),
  last_used_at: timestamp.nullable().describe('It may be up to five minutes behind'),
});
export const newToken = z.strictObject({
  user: name.optional(),
  label: z.string().max(100).default(''),
  expires_in: z
    .number()
    .positive()
    .max(MAX_TOKEN_LIFETIME_S, 'a token can be given at most 100 years')
    .optional()
    .describe("Seconds. By default, it lasts as long as the caller's token allows"),
});
export const issuedToken = token.extend({ token: z.string().describe('Shown this once; only its hash is stored') });

export type Token = z.output<typeof token>;
export type NewToken = z.input<typeof newToken>;
export type IssuedToken = z.output<typeof issuedToken>;
