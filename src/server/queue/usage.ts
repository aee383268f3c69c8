import type { Usage } from '../../contract/api/quotas.ts';
import type { Resources } from '../../contract/job-spec.ts';
import { ACTIVE_STATES } from '../../contract/run-state.ts';
import { specOrProblem } from '../db/specs.ts';
import type { Db, RunRow } from '../db/tables.ts';
import type { Grant } from './placement.ts';

const HOUR_MS = 3_600_000;
const DAY_MS = 24 * HOUR_MS;

/** A run that holds GPUs, or has held them today. Times are epoch milliseconds. */
export interface Holding {
  id: string;
  owner: string;
  gpus: number;
  grant?: Grant;
  startedAt: number;
  /** Undefined while it holds them. */
  endedAt?: number;
  timeLimitS?: number;
}

export interface Commitment extends Usage {
  /** Today's GPU-hours that running jobs with a time limit may yet use. */
  reserved_gpu_hours: number;
}

export async function loadHoldings(db: Db, at: number): Promise<Holding[]> {
  const active = await db.selectFrom('runs').selectAll().where('state', 'in', ACTIVE_STATES).execute();
  const ended = await db
    .selectFrom('runs')
    .select(['id', 'owner', 'gpus', 'started_at', 'ended_at'])
    .where('ended_at', '>=', new Date(startOfDay(at)).toISOString())
    .where('started_at', 'is not', null)
    .where('gpus', '>', 0)
    .execute();
  const time = (text: string | null) => Date.parse(text ?? '');
  return [
    ...active.map((run) => ({
      id: run.id,
      owner: run.owner,
      gpus: run.gpus,
      grant: JSON.parse(run.gpu_grant),
      startedAt: time(run.started_at),
      timeLimitS: timeLimitOf(run),
    })),
    ...ended.map(({ started_at, ended_at, ...run }) => ({
      ...run,
      startedAt: time(started_at),
      endedAt: time(ended_at),
    })),
  ];
}

export async function usageOf(db: Db, user: string): Promise<Usage> {
  const at = Date.now();
  return commitmentOf(await loadHoldings(db, at), user, at);
}

export function commitmentOf(holdings: Holding[], user: string, at: number): Commitment {
  const commitment = { gpus: 0, jobs: 0, daily_gpu_hours: 0, reserved_gpu_hours: 0 };
  for (const { owner, gpus, startedAt, endedAt, timeLimitS = 0 } of holdings) {
    if (owner !== user) continue;
    commitment.daily_gpu_hours += (gpus * Math.max(0, (endedAt ?? at) - Math.max(startedAt, startOfDay(at)))) / HOUR_MS;
    if (endedAt !== undefined) continue;
    commitment.gpus += gpus;
    commitment.jobs += 1;
    commitment.reserved_gpu_hours += gpuHoursToday({ gpus, time_limit_s: timeLimitS - (at - startedAt) / 1000 }, at);
  }
  return commitment;
}

/** The most that a job which starts `at` can use before the day ends. With no time limit that is unknown, and 0. */
export function gpuHoursToday(
  { gpus, time_limit_s: limit = 0 }: Pick<Resources, 'gpus' | 'time_limit_s'>,
  at: number,
): number {
  return (gpus * Math.max(0, Math.min(limit * 1000, startOfDay(at) + DAY_MS - at))) / HOUR_MS;
}

/** Days are UTC's. */
function startOfDay(at: number): number {
  return at - (at % DAY_MS);
}

function timeLimitOf(run: RunRow): number | undefined {
  const spec = specOrProblem(run);
  return typeof spec === 'string' ? undefined : spec.resources.time_limit_s;
}
