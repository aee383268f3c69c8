// A seeded simulation of a team's queue, decided by the real planner.
import { expect, test } from 'vitest';
import { seededRandom } from '../../../test/support/random.ts';
import type { Quota } from '../../contract/api/quotas.ts';
import { NO_LIMITS } from '../accounts/quotas.ts';
import { resolveResources } from '../admission/resources.ts';
import { CPU_PROFILE } from '../settings/schema.ts';
import { limitNeverMet } from './limits.ts';
import { Line, type Queued } from './line.ts';
import { planQueue } from './plan.ts';
import { HOUR_MS, type Holding } from './usage.ts';

const SEEDS = Array.from({ length: 40 * Number(process.env.PROPERTY_EFFORT ?? 1) }, (_, index) => 7919 * (index + 1));
const START = Date.UTC(2030, 0, 1, 9);
/** Far longer than a real stop grace, so that a planner which forgot it would be caught often. */
const OVERRUN_S = 900;
const h200 = { ...CPU_PROFILE, series: 'h200', gpus_per_node: 8, nodes: 2, emulated: true };
const profiles = { h200, 'first-node': { ...h200, nodes: 1 }, a100: { ...h200, series: 'a100', nodes: 1 } };
const SHAPES = [
  'h200:1',
  'h200:1',
  'h200:2',
  'h200:3',
  'h200:4',
  'h200:8',
  'h200:16',
  'first-node:2',
  'first-node:8',
  'a100:4',
];

interface Job extends Queued {
  arrivesAt: number;
  priority: number;
  holdsForMs: number;
}

interface Started extends Holding {
  freedAt: number;
  /** The jobs that were waiting ahead of it when it was backfilled. */
  passed: string[];
  /** The latest time limit of the jobs that ran when it was backfilled. */
  othersLimit: number;
}

function workload(seed: number, endsEarly: boolean): Job[] {
  const random = seededRandom(seed);
  const pick = <Item>(items: Item[]) => items[Math.floor(random() * items.length)] as Item;
  const quotas: Partial<Quota>[] = [
    {},
    {},
    {},
    {},
    { gpus: 16 },
    { gpus: 8 },
    { gpus: 4 },
    { jobs: 2 },
    { profile_gpus: { h200: 16 } },
    { daily_gpu_hours: 100 },
  ];
  const account = (name: string, isGroup: boolean) => ({ name, isGroup, quota: { ...NO_LIMITS, ...pick(quotas) } });
  const [vision, speech] = [account('vision', true), account('speech', true)];
  const users = [[], [], [vision], [vision, speech], [speech]].map((groups, index) => [
    account(`user-${index}`, false),
    ...groups,
  ]);
  let arrivesAt = START;
  return Array.from({ length: 50 }, (_, index) => {
    const accounts = pick(users);
    const limit = random() < 0.1 ? undefined : pick([0.25, 0.5, 1, 1, 2, 4, 6]) * 3600;
    const share = endsEarly && random() < 0.5 ? random() : undefined;
    const seconds = limit === undefined ? random() * 3 * 3600 : share ? share * limit : limit + random() * OVERRUN_S;
    arrivesAt += Math.round(random() * 0.5 * HOUR_MS);
    return {
      id: `job-${index}`,
      owner: accounts[0]?.name ?? '',
      accounts,
      resources: resolveResources(
        { profiles: [pick(SHAPES)], time_limit_s: limit },
        { profiles, default_profile: 'h200' },
      ),
      overrunS: OVERRUN_S,
      arrivesAt,
      priority: pick([0, 0, 0, 0, 0, 1, -1]),
      holdsForMs: Math.ceil(seconds * 1000),
    };
  }).filter(({ accounts, resources }) => !accounts.some(({ quota }) => limitNeverMet(resources, quota)));
}

/** No job is backfilled if each might overrun for ever. */
const withoutBackfill = (job: Queued) => ({ ...job, overrunS: Infinity });
const startedBy = (queue: Queued[], holdings: Holding[], at: number) =>
  new Map(planQueue(queue, { holdings, at }).flatMap((one) => ('grant' in one ? [[one.id, one.grant] as const] : [])));

/**
 * Plays the jobs to the end. A delay is a moment at which the head of the queue waits, and would start if the jobs that
 * were backfilled past it had never run. `asPlanned` is what the planner is told of a job.
 */
function simulate(jobs: Job[], asPlanned: (job: Queued) => Queued = (job) => job) {
  const started: Started[] = [];
  const delays: { at: number; excusedUntil: number }[] = [];
  let waiting = jobs.toSorted((a, b) => b.priority - a.priority);
  for (let at = START; waiting.length > 0; ) {
    if (at > START + 1000 * HOUR_MS) throw new Error(`${waiting[0]?.id} never starts.`);
    for (const holding of started)
      if (holding.freedAt <= at) Object.assign(holding, { endedAt: holding.freedAt, grant: undefined });
    const queue = waiting.filter(({ arrivesAt }) => arrivesAt <= at);
    const grants = startedBy(queue.map(asPlanned), started, at);
    const inTurn = grants.size > 0 ? startedBy(queue.map(withoutBackfill), started, at) : grants;
    for (const [place, job] of queue.entries()) {
      const grant = grants.get(job.id);
      if (!grant) continue;
      const running = started.filter(({ endedAt }) => endedAt === undefined);
      expect(running.flatMap((other) => other.grant?.gpus).filter((gpu) => grant.gpus.includes(`${gpu}`))).toEqual([]);
      for (const { name, quota } of job.accounts) {
        const sharing = running.filter(({ accounts }) => accounts.includes(name));
        expect(sharing.length + 1).toBeLessThanOrEqual(quota.jobs ?? Infinity);
        expect(sum(sharing.map(({ gpus }) => gpus)) + job.resources.gpus).toBeLessThanOrEqual(quota.gpus ?? Infinity);
      }
      const passed = inTurn.has(job.id) ? [] : queue.slice(0, place).map(({ id }) => id);
      const othersLimit = Math.max(...running.map(({ startedAt, timeLimitS = 0 }) => startedAt + timeLimitS * 1000));
      started.push({ ...new Line([], at).holdingOf(job), grant, freedAt: at + job.holdsForMs, passed, othersLimit });
    }
    waiting = waiting.filter(({ id }) => !grants.has(id));

    const head = queue.find(({ id }) => !grants.has(id));
    const passers = started.filter(({ passed }) => head && passed.includes(head.id));
    const others = started.filter((holding) => !passers.includes(holding));
    if (head && passers.length > 0 && startedBy([head], others, at).size > 0)
      delays.push({ at, excusedUntil: Math.max(...passers.map(({ othersLimit }) => othersLimit)) });

    // A daily quota renews with no job ending, so the clock also moves by itself.
    const events = [
      ...waiting.map(({ arrivesAt }) => arrivesAt),
      ...started.map(({ freedAt }) => freedAt),
      at + HOUR_MS,
    ];
    at = Math.min(...events.filter((moment) => moment > at));
  }
  return {
    delays,
    backfilled: started.filter(({ passed }) => passed.length > 0).length,
    busyMs: started.reduce((sum, { gpus, startedAt, freedAt }) => sum + gpus * (freedAt - startedAt), 0),
    offeredMs: 24 * (Math.max(...started.map(({ freedAt }) => freedAt)) - START),
  };
}

const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);
const utilisationOf = (results: ReturnType<typeof simulate>[]) =>
  sum(results.map(({ busyMs }) => busyMs)) / sum(results.map(({ offeredMs }) => offeredMs));

test('while jobs run to their time limits, backfill never delays the head of the queue, and it raises utilisation', () => {
  const results = SEEDS.map((seed) => simulate(workload(seed, false)));
  expect(SEEDS.filter((_, index) => results[index]?.delays.length)).toEqual([]);
  expect(sum(results.map(({ backfilled }) => backfilled))).toBeGreaterThan(5 * SEEDS.length);
  const strict = SEEDS.map((seed) => simulate(workload(seed, false), withoutBackfill));
  expect(utilisationOf(results)).toBeGreaterThan(1.05 * utilisationOf(strict));
  if (process.env.PROPERTY_EFFORT) console.log('utilisation', utilisationOf(strict), 'rose to', utilisationOf(results));
});

test('when jobs end early, the head never waits for a backfilled job beyond the time limits of the jobs that ran then', () => {
  const delays = SEEDS.flatMap((seed) => simulate(workload(seed, true)).delays.map((delay) => ({ seed, ...delay })));
  expect(delays.length).toBeGreaterThan(0);
  expect(delays.filter(({ at, excusedUntil }) => at >= excusedUntil)).toEqual([]);
});

test('the simulation catches a planner that forgets the stop grace', () => {
  const forgetful = (job: Queued) => ({ ...job, overrunS: 0 });
  expect(SEEDS.some((seed) => simulate(workload(seed, false), forgetful).delays.length > 0)).toBe(true);
});
