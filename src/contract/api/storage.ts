import * as z from 'zod';
import { DELETED_AT_ONCE } from '../run-deletion.ts';
import { FINAL_STATES } from '../run-state.ts';
import { name, timestamp, version } from './common.ts';
import { artifactKind } from './registry.ts';

export const removableKind = z.enum([...artifactKind.options, 'volume']);

export const removalRequest = z.strictObject({
  kind: removableKind,
  ref: z.string().describe('[owner/]name[@version]. With no version, every version is removed'),
  dry_run: z.boolean().default(false),
  versions: z.array(version).optional().describe('Those that a dry run listed. It is refused if others would go'),
});

const dependents = z.object({
  count: z.int(),
  named: z.array(z.string()).describe('Some of those that the caller may see'),
  hidden: z.int().describe('How many the caller may not see'),
});

export const removal = z.object({
  kind: removableKind,
  ref: z.string(),
  removed: z.boolean().describe('False for a dry run'),
  versions: z.array(z.string()).describe('Those that go. A volume has none'),
  versions_left: z.array(z.string()),
  bytes: z.number(),
  shared_with: z.array(z.string()),
  live_runs: dependents.describe('Queued or running, or with a --then step to come. Any of them prevents the removal'),
  past_runs: dependents.describe('They can no longer be resumed. Those of an environment cannot be rescored either'),
  environments: dependents.describe('Those that name it as their rubric or harness'),
  refusal: z.string().nullable().describe('Why it cannot be removed now'),
  not_freed: z.string().nullable().describe('Why some of its files are still on the disk, though it is removed'),
});

export const volumeQuery = z.object({ ref: z.string().describe('[owner/]name') });

const bytesByKind = z.object({
  environments: z.number(),
  datasets: z.number(),
  plugins: z.number(),
  rubrics: z.number(),
  volumes: z.number(),
  run_outputs: z.number(),
  run_records: z.number().describe('An estimate of what logs, episodes and metrics take in the database'),
  packages: z.number(),
});

const ownerUse = z.object({
  owner: z.string(),
  kind: z.enum(['user', 'group']),
  disabled: z.boolean(),
  bytes: z.number(),
  quota: z.number().nullable(),
  by_kind: bytesByKind,
});

const unmeasuredRuns = z.int().describe('Ended runs that are still being measured, and are not counted yet');

export const storageReport = z.object({
  owners: z.array(ownerUse).describe('The largest first'),
  bytes: z.number(),
  by_kind: bytesByKind,
  unmeasured_runs: unmeasuredRuns,
  shared: z
    .object({
      measured_at: timestamp,
      folders: z.array(z.object({ name: z.string(), path: z.string(), bytes: z.number() })),
    })
    .nullable()
    .describe("Caches and fingerprints, which count against nobody's quota. Null until they have first been measured"),
  disks: z.array(z.object({ name: z.string(), path: z.string(), free_bytes: z.number(), total_bytes: z.number() })),
});

export const ownerQuery = z.object({
  owner: name.optional().describe("One of the caller's groups, or for an administrator anyone. By default, the caller"),
});

export const ownerStorage = ownerUse.extend({
  unmeasured_runs: unmeasuredRuns,
  things: z
    .array(z.object({ kind: z.enum([...removableKind.options, 'run']), ref: z.string(), bytes: z.number() }))
    .describe('Every version and volume, and the largest runs. The largest come first'),
});

export const runFilter = z.strictObject({
  run: z.string().optional(),
  older_than_s: z.number().nonnegative().optional().describe('It ended at least so many seconds ago'),
  states: z.array(z.enum(FINAL_STATES)).min(1).optional(),
  experiment: z.string().min(1).optional(),
  sweep: z.string().min(1).optional(),
  user: name.optional().describe("One of the caller's groups, or for an administrator anyone. By default, the caller"),
});

export const runsToDelete = z.strictObject({ run_ids: z.array(z.string()).min(1).max(DELETED_AT_ONCE) });

export const runDeletion = z.object({
  runs: z.array(
    z.object({
      run_id: z.string(),
      user: z.string(),
      experiment: z.string(),
      state: z.string(),
      ended_at: timestamp.nullable(),
      bytes: z.number().nullable().describe('Its output and records. Null if it has not been measured yet'),
    }),
  ),
  skipped: z.array(z.object({ run_id: z.string(), reason: z.string() })),
  bytes: z.number(),
});

export type RemovableKind = z.output<typeof removableKind>;
export type RemovalRequest = z.input<typeof removalRequest>;
export type Dependents = z.output<typeof dependents>;
export type Removal = z.output<typeof removal>;
export type BytesByKind = z.output<typeof bytesByKind>;
export type OwnerUse = z.output<typeof ownerUse>;
export type OwnerStorage = z.output<typeof ownerStorage>;
export type StorageReport = z.output<typeof storageReport>;
export type RunFilter = z.output<typeof runFilter>;
export type RunDeletion = z.output<typeof runDeletion>;
