import * as z from 'zod';
import { digest, timestamp } from './common.ts';

const check = z.object({
  name: z.string().regex(/^[a-z_]{1,32}$/),
  status: z.enum(['passed', 'failed', 'skipped']),
  message: z.string(),
});

const limit = z.int().positive().optional().describe('The most tasks of each split that were tried, if not all were');

export const checkReport = z.strictObject({
  ref: z.string().describe('An environment, as [owner/]name@version'),
  digest: digest.describe("Of the files that were checked, which must be that version's"),
  limit,
  checks: z.array(check).min(1).max(32),
});

export const savedChecks = z.object({
  checked_by: z.string().describe('Who ran them, on their own machine. The server does not run them again'),
  checked_at: timestamp,
  limit,
  checks: z
    .array(check.partial({ message: true }))
    .describe('Only the owner gets the messages, which may quote answers'),
});

export type Check = z.output<typeof check>;
export type CheckReport = z.output<typeof checkReport>;
export type SavedChecks = z.output<typeof savedChecks>;
