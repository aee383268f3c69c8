import * as z from 'zod';
import { name, timestamp } from './common.ts';

export const token = z.object({ id: z.string(), user: z.string(), label: z.string(), created_at: timestamp });
export const newToken = z.strictObject({ user: name.optional(), label: z.string().max(100).default('') });
export const issuedToken = token.extend({ token: z.string().describe('Shown this once; only its hash is stored') });

export type Token = z.output<typeof token>;
export type IssuedToken = z.output<typeof issuedToken>;
