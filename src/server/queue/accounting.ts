// Who used the GPUs. A deleted run keeps its row, so it still counts.

import { setImmediate } from 'node:timers/promises';
import type { UsageQuery, UsageReport } from '../../contract/api/queue.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import { gpusByProfile } from '../../contract/profile-gpus.ts';
import { specOrProblem } from '../db/specs.ts';
import type { Db } from '../db/tables.ts';
import { HOUR_MS } from './usage.ts';

const FILLED_AT_ONCE = 500;

type Sums = Map<string | null, { gpu_hours: number; runs: number }>;

/** Counts the part of each run that lies between the two times. A run holds its GPUs from when it leaves the queue. */
export async function reportUsage(db: Db, query: UsageQuery): Promise<UsageReport> {
  const at = Date.now();
  const [from, to] = [Date.parse(query.since), query.until ? Date.parse(query.until) : at];
  const [since, until] = [new Date(from).toISOString(), new Date(to).toISOString()];
  if (from >= to)
    throw new TrainplaneError('invalid_input', `--since (${since}) is not before ${until}. Give an earlier time.`);
  await fillProfiles(db);
  const runs = await db
    .selectFrom('runs')
    .select(['gpus', 'profile_gpus', 'ended_at', 'started_at', 'submitter', 'quota_groups'])
    .where('gpus', '>', 0)
    .where('started_at', '<', until)
    .where((run) => run(run.fn.coalesce('ended_at', run.val(until)), '>', since))
    .execute();

  const total = { gpu_hours: 0, runs: 0 };
  const [users, groups, profiles]: [Sums, Sums, Sums] = [new Map(), new Map(), new Map()];
  for (const run of runs) {
    const end = Math.min(to, run.ended_at ? Date.parse(run.ended_at) : at);
    const hours = (end - Math.max(from, Date.parse(run.started_at ?? ''))) / HOUR_MS;
    if (hours <= 0) continue;
    total.gpu_hours += run.gpus * hours;
    total.runs += 1;
    add(users, run.submitter, run.gpus * hours);
    const names: string[] = JSON.parse(run.quota_groups);
    for (const name of names.length > 0 ? names : [null]) add(groups, name, run.gpus * hours);
    const shares = Object.entries<number>(JSON.parse(run.profile_gpus ?? '{}')).filter(([, gpus]) => gpus > 0);
    for (const [name, gpus] of shares.length > 0 ? shares : [[null, run.gpus] as const])
      add(profiles, name, gpus * hours);
  }
  return { since, until, ...total, by_user: rowsOf(users), by_group: rowsOf(groups), by_profile: rowsOf(profiles) };
}

/** Earlier releases kept a run's profiles only in its spec, which the two databases have no common SQL to read. */
async function fillProfiles(db: Db): Promise<void> {
  const unfilled = db.selectFrom('runs').where('gpus', '>', 0).where('profile_gpus', 'is', null);
  const ids = (await unfilled.select('id').execute()).map(({ id }) => id);
  for (let first = 0; first < ids.length; first += FILLED_AT_ONCE) {
    const some = ids.slice(first, first + FILLED_AT_ONCE);
    const idsByShares = new Map<string, string[]>();
    for (const run of await db.selectFrom('runs').select(['id', 'spec']).where('id', 'in', some).execute()) {
      const spec = specOrProblem(run);
      const shares = JSON.stringify(typeof spec === 'string' ? {} : Object.fromEntries(gpusByProfile(spec.resources)));
      idsByShares.set(shares, [...(idsByShares.get(shares) ?? []), run.id]);
    }
    for (const [profile_gpus, alike] of idsByShares)
      await db.updateTable('runs').set({ profile_gpus }).where('id', 'in', alike).execute();
    await setImmediate();
  }
}

function add(sums: Sums, name: string | null, gpuHours: number): void {
  const { gpu_hours = 0, runs = 0 } = sums.get(name) ?? {};
  sums.set(name, { gpu_hours: gpu_hours + gpuHours, runs: runs + 1 });
}

/** The largest first. */
function rowsOf(sums: Sums): UsageReport['by_user'] {
  return [...sums]
    .map(([name, sum]) => ({ name, ...sum }))
    .sort((a, b) => b.gpu_hours - a.gpu_hours || String(a.name).localeCompare(String(b.name)));
}
