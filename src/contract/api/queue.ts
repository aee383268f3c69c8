import * as z from 'zod';
import { ACTIVE_STATES } from '../run-state.ts';
import { name, timestamp } from './common.ts';

export const drainRequest = z.strictObject({
  reason: z.string().trim().min(1).max(500).optional().describe('Queued runs show it'),
});

export const maintenance = z.object({
  draining: z.boolean(),
  reason: z.string().nullable(),
  drained_by: z.string().nullable(),
  since: timestamp.nullable(),
  queued: z.int(),
  running: z.array(
    z.object({
      run_id: z.string(),
      user: z.string(),
      experiment: z.string(),
      state: z.enum(ACTIVE_STATES),
      gpus: z.int(),
      ends_by: timestamp.nullable().describe('Null if it has no time limit'),
    }),
  ),
  idle_by: timestamp.nullable().describe('When the last of them ends at the latest. Null if one has no time limit'),
});

export const cancelRequest = z.strictObject({
  user: name.optional().describe("For an administrator: this user's runs"),
  queued: z.boolean().default(false).describe('Only those that have not started'),
  dry_run: z.boolean().default(false).describe('List them, and stop none'),
});

export const cancelled = z.object({ user: z.string(), stopped: z.array(z.string()) });

export const usageQuery = z.object({
  since: z.iso.datetime(),
  until: z.iso.datetime().optional().describe('By default, now'),
});

const usageRows = z.array(z.object({ name: z.string().nullable(), gpu_hours: z.number(), runs: z.int() }));

export const usageReport = z.object({
  since: timestamp,
  until: timestamp,
  gpu_hours: z.number(),
  runs: z.int().describe('Those that held GPUs in that time'),
  by_user: usageRows,
  by_group: usageRows.describe('A run counts in each group of its submitter. The name is null for runs in no group'),
  by_profile: usageRows.describe('The name is null for runs whose spec cannot be read'),
});

export type Maintenance = z.output<typeof maintenance>;
export type CancelRequest = z.input<typeof cancelRequest>;
export type Cancelled = z.output<typeof cancelled>;
export type UsageQuery = z.output<typeof usageQuery>;
export type UsageReport = z.output<typeof usageReport>;
