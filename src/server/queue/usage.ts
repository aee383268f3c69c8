import type { Usage } from '../../contract/api/quotas.ts';
import type { JobSpec, Resources } from '../../contract/job-spec.ts';
import { gpusByProfile } from '../../contract/profile-gpus.ts';
import { ACTIVE_STATES } from '../../contract/run-state.ts';
import { capabilitiesOf } from '../../executors/catalog/lookup.ts';
import { specOrProblem } from '../db/specs.ts';
import type { Db, RunRow } from '../db/tables.ts';
import { handleOf } from './handle.ts';
import type { Grant } from './placement.ts';

export const HOUR_MS = 3_600_000;
const DAY_MS = 24 * HOUR_MS;
/** What is allowed for starting a runner and clearing up after it. An engine may have to pull images first. */
const OVERHEAD_S = { onServer: 15, elsewhere: 300 };

/** A run that holds GPUs, or has held them today. Times are epoch milliseconds. */
export interface Holding {
  id: string;
  /** Whose quotas it counts against: its submitter's, and then their groups'. */
  accounts: string[];
  gpus: number;
  profileGpus?: Map<string, number>;
  grant?: Grant;
  startedAt: number;
  /** Undefined while it holds them. */
  endedAt?: number;
  /** Undefined too once the run is on its way out, since it will not use the rest. */
  timeLimitS?: number;
  /** When its GPUs are free at the latest, if that is known. */
  endsBy?: number;
}

export interface Commitment extends Usage {
  profile_gpus: Map<string, number>;
  /** Today's GPU-hours that running jobs with a time limit may yet use. */
  reserved_gpu_hours: number;
}

export async function loadHoldings(db: Db, at: number): Promise<Holding[]> {
  const active = await db.selectFrom('runs').selectAll().where('state', 'in', ACTIVE_STATES).execute();
  const ended = await db
    .selectFrom('runs')
    .select(['id', 'submitter', 'quota_groups', 'gpus', 'started_at', 'ended_at'])
    .where('ended_at', '>=', new Date(startOfDay(at)).toISOString())
    .where('started_at', 'is not', null)
    .execute();
  return [
    ...active.map((run) => activeHolding(run, at)),
    ...ended.filter(({ gpus }) => gpus > 0).map((run) => ({ ...basicsOf(run), endedAt: timeOf(run.ended_at) })),
  ];
}

export function activeHolding(run: RunRow, at: number): Holding {
  const holding = { ...basicsOf(run), grant: JSON.parse(run.gpu_grant) };
  const spec = specOrProblem(run);
  if (typeof spec === 'string') return holding;
  const limit = spec.resources.time_limit_s;
  const profileGpus = gpusByProfile(spec.resources);
  const freedAfter = (stopsAt: number) => Math.max(at, stopsAt + overrunOf(spec) * 1000);
  if (run.stop_requested_at || run.exit_record || handleOf(run)?.ending)
    return { ...holding, profileGpus, endsBy: freedAfter(run.stop_requested_at ? timeOf(run.stop_requested_at) : at) };
  // While it is starting, it may wait in an engine's queue with its clock not yet running.
  const clockStart = run.state === 'starting' ? at : timeOf(run.launched_at ?? run.started_at);
  return { ...holding, profileGpus, timeLimitS: limit, endsBy: limit && freedAfter(clockStart + limit * 1000) };
}

/** For how many seconds beyond its time limit a job may hold its GPUs. */
export function overrunOf({ resources, supervision }: JobSpec): number {
  const { runsOnServer } = capabilitiesOf(resources);
  return supervision.stop_grace_s + (runsOnServer ? OVERHEAD_S.onServer : OVERHEAD_S.elsewhere);
}

export async function usageOf(db: Db, account: string): Promise<Usage> {
  const at = Date.now();
  return commitmentOf(await loadHoldings(db, at), account, at);
}

/** `account` is a user or a group. The holdings are added to `before`, if that is given. */
export function commitmentOf(holdings: Holding[], account: string, at: number, before?: Commitment): Commitment {
  const byProfile = new Map(before?.profile_gpus);
  const commitment = {
    gpus: 0,
    jobs: 0,
    daily_gpu_hours: 0,
    reserved_gpu_hours: 0,
    ...before,
    profile_gpus: byProfile,
  };
  for (const { accounts, gpus, profileGpus = [], startedAt, endedAt, timeLimitS = 0 } of holdings) {
    if (!accounts.includes(account)) continue;
    commitment.daily_gpu_hours += (gpus * Math.max(0, (endedAt ?? at) - Math.max(startedAt, startOfDay(at)))) / HOUR_MS;
    if (endedAt !== undefined) continue;
    commitment.gpus += gpus;
    commitment.jobs += 1;
    commitment.reserved_gpu_hours += gpuHoursToday({ gpus, time_limit_s: timeLimitS - (at - startedAt) / 1000 }, at);
    for (const [profile, count] of profileGpus) byProfile.set(profile, (byProfile.get(profile) ?? 0) + count);
  }
  return commitment;
}

/** The most that a job which starts `at` can use before the day ends. With no time limit that is unknown, and 0. */
export function gpuHoursToday(
  { gpus, time_limit_s: limit = 0 }: Pick<Resources, 'gpus' | 'time_limit_s'>,
  at: number,
): number {
  return (gpus * Math.max(0, Math.min(limit * 1000, endOfDay(at) - at))) / HOUR_MS;
}

export function endOfDay(at: number): number {
  return startOfDay(at) + DAY_MS;
}

/** Days are UTC's. */
function startOfDay(at: number): number {
  return at - (at % DAY_MS);
}

function basicsOf(run: Pick<RunRow, 'id' | 'submitter' | 'quota_groups' | 'gpus' | 'started_at'>): Holding {
  const accounts = [run.submitter, ...JSON.parse(run.quota_groups)];
  return { id: run.id, accounts, gpus: run.gpus, startedAt: timeOf(run.started_at) };
}

function timeOf(text: string | null): number {
  return Date.parse(text ?? '');
}
