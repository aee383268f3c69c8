import * as z from 'zod';
import { RUN_STATES } from '../run-state.ts';
import { name, timestamp } from './common.ts';
import { quota, usage } from './quotas.ts';
import { shareKind } from './registry.ts';

export const group = z.object({
  name: z.string(),
  members: z.array(z.string()),
  from_provider: z.array(z.string()).describe('Those of them whom the identity provider put there'),
  quota,
  usage,
  created_at: timestamp,
});
export const groupChange = z.strictObject({ add: z.array(name).default([]), remove: z.array(name).default([]) });
export const changedGroup = group.omit({ usage: true }).extend({ created: z.boolean(), warnings: z.array(z.string()) });

const owned = z.object({ kind: shareKind.exclude(['run']), name: z.string() });
const liveRun = z.object({ run_id: z.string(), user: z.string(), state: z.enum(RUN_STATES), gpus: z.int() });

export const belongings = z.object({
  owns: z.array(owned),
  runs: z.int().describe('How many runs they own, the live ones included'),
  live_runs: z.array(liveRun).describe('The runs that they submitted, and that have not ended'),
  runs_with_secrets: z
    .array(liveRun)
    .describe("Others' runs that have started, and whose endpoint verifier was given one of their secrets"),
});

export const transferRequest = z.strictObject({
  to: name,
  dry_run: z.boolean().default(false),
  send_secrets: z
    .boolean()
    .default(false)
    .describe("Let endpoint verifiers send the new owner's secrets of the same names"),
});
export const transfer = belongings.pick({ owns: true, runs: true }).extend({
  from: z.string(),
  to: z.string(),
  dry_run: z.boolean(),
  warnings: z.array(z.string()),
});

export type Group = z.output<typeof group>;
export type GroupChange = z.output<typeof groupChange>;
export type ChangedGroup = z.output<typeof changedGroup>;
export type Owned = z.output<typeof owned>;
export type LiveRun = z.output<typeof liveRun>;
export type Belongings = z.output<typeof belongings>;
export type TransferRequest = z.output<typeof transferRequest>;
export type Transfer = z.output<typeof transfer>;
