import { join } from 'node:path';
import { ACTIVE_STATES } from '../../contract/run-state.ts';
import type { EngineAddress } from '../../executors/catalog/settings.ts';
import type { Termination } from '../../executors/executor.ts';
import type { ProcessIdentity } from '../../isolation/process-table.ts';
import { specOf } from '../db/specs.ts';
import type { Db, RunRow } from '../db/tables.ts';
import type { Services } from '../services/services.ts';

/** How far a run has come on its engine. It is in the database, so any server can go on from it. Times are epoch ms. */
export interface Handle {
  engine: EngineAddress;
  /** Until then, the next attempt to start it is taken, or not yet due. */
  claimedUntil: number;
  /** Whether the engine may have heard of it. */
  wasOffered?: boolean;
  startedAt?: number;
  /** When the runner was first seen gone while its nodes were not. */
  runnerGoneAt?: number;
  ending?: Ending;
}

export interface Ending {
  since: number;
  /** Stored handles of live runs have this key, so it keeps its name. */
  verdict?: Termination;
  breakdown?: string;
  isLost?: boolean;
  /** The engine was away, or had forgotten the job. */
  isUnheard?: boolean;
  /** Whether the engine has let go of it. */
  isCleared?: boolean;
  recovery?: { attempts: number; at: number; runner?: ProcessIdentity };
}

export function handleOf({ executor_handle: text }: RunRow): Handle | undefined {
  return text === null ? undefined : JSON.parse(text);
}

/** False, with nothing changed, if the run has ended or another server has moved it on since `run` was read. */
export async function saveHandle(db: Db, run: RunRow, handle: Handle, changes: Partial<RunRow> = {}): Promise<boolean> {
  const next = { ...changes, executor_handle: JSON.stringify(handle) };
  const { numUpdatedRows } = await db
    .updateTable('runs')
    .set(next)
    .where('id', '=', run.id)
    .where('state', 'in', ACTIVE_STATES)
    .where('executor_handle', run.executor_handle === null ? 'is' : '=', run.executor_handle)
    .executeTakeFirst();
  if (numUpdatedRows > 0) Object.assign(run, next);
  return numUpdatedRows > 0;
}

/** What `tp job status` says of a run that has not got going. */
export async function explainWait(db: Db, run: RunRow, reason: string | undefined): Promise<void> {
  if (run.state !== 'starting' || run.reason === (reason ?? null)) return;
  await db
    .updateTable('runs')
    .set({ reason: reason ?? null })
    .where('id', '=', run.id)
    .where('state', '=', 'starting')
    .execute();
}

export function privateDirOf({ executors }: Services, run: Pick<RunRow, 'id' | 'spec'>): string {
  return join(executors.privateRoot(specOf(run).resources.executor), run.id);
}
