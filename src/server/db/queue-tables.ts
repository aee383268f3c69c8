import type { Flag, Json, Time } from './columns.ts';

/** What the queue keeps in a run's row. */
export interface QueueColumns {
  priority: number;
  /** For a retry, the ordinal of the first try, whose place in line it keeps. */
  place: number | null;
  /** When it began to run. The clock of its time limit had started by then. */
  launched_at: Time | null;
  /** The groups that its submitter was in when it started. It counts against their quotas for good. */
  quota_groups: Json;
  /** Its GPUs by profile. It is null in a run of an earlier release, until a usage report fills it in. */
  profile_gpus: Json | null;
  /** How many retries were asked for, and which of them this run is. The first try is 0. */
  retries: number;
  retry_number: number;
  /** Set as the run ends, if a retry is to follow. It is cleared when that is queued, refused or cancelled. */
  retry_pending: Flag;
  retried_by: string | null;
}

export interface QueueTables {
  /** It has one row while the queue is drained, and none otherwise. */
  maintenance: { id: 1; reason: string | null; drained_by: string; since: Time };
}
