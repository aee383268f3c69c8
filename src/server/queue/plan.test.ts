import { expect, test } from 'vitest';
import type { Quota } from '../../contract/api/quotas.ts';
import { NO_LIMITS } from '../accounts/quotas.ts';
import { resolveResources } from '../admission/resources.ts';
import { CPU_PROFILE } from '../settings/schema.ts';
import { overDailyBudget, planQueue } from './plan.ts';
import type { Holding } from './usage.ts';

const HOUR = 3_600_000;
const NOON = Date.UTC(2030, 0, 1, 12);
const profiles = {
  cpu: CPU_PROFILE,
  h200: { ...CPU_PROFILE, gpus_per_node: 8, nodes: 2, emulated: true },
  local: { ...CPU_PROFILE, gpus_per_node: 2, devices: [1, 3] },
};

const account = (name: string, limits: Partial<Quota> = {}) => ({
  name,
  isGroup: name === 'lab',
  quota: { ...NO_LIMITS, ...limits },
});

/** Each job is "owner profile [hours]". The result has its GPU indexes, or why it waits. All are in the group lab. */
function plan(
  jobs: string[],
  alices: Partial<Quota> = {},
  holdings: Holding[] = [],
  labs: Partial<Quota> = {},
): string[] {
  const queue = jobs.map((job, index) => {
    const [owner = '', profile = '', hours] = job.split(' ');
    const request = { profiles: [profile], time_limit_s: hours ? Number(hours) * 3600 : undefined };
    const accounts = [account(owner, owner === 'alice' ? alices : {}), account('lab', labs)];
    const resources = resolveResources(request, { profiles, default_profile: 'cpu' });
    return { id: `#${index}`, owner, accounts, resources, overrunS: 45 };
  });
  return planQueue(queue, { at: NOON, holdings }).map((one) =>
    'grant' in one ? one.grant.indexes.join() : one.waitsFor,
  );
}

const STARTS = expect.stringMatching(/^[\d,]*$/);
const waits = (why: string) => expect.stringContaining(why);

test('a member whose own quota holds back their sweep does not hold back their group', () => {
  const sweep = Array.from({ length: 20 }, () => 'alice h200:4');
  const decisions = plan([...sweep, 'bob h200:8', 'bob h200:1'], { jobs: 1 }, [], { gpus: 16 });
  expect(decisions.slice(-2)).toEqual([STARTS, waits('does not cover both')]);
});

test('no two jobs get one index, real or emulated', () => {
  expect(plan(['a local:1', 'a h200:2', 'a local:1', 'a h200:1', 'a local:1'])).toEqual([
    '1',
    '4,5',
    '3',
    '6',
    waits('0 of its 2 are free'),
  ]);
});

test('small jobs share a node, which leaves the other whole', () => {
  expect(plan(['a h200:3', 'a h200:3', 'a h200:8', 'a h200:3']).at(2)).toMatch(/^(\d+,){7}\d+$/);
});

test('a job that waits for GPUs holds back later ones that want those, and no others', () => {
  expect(plan(['a h200:1', 'b h200:16', 'c h200:1', 'c local:1', 'c cpu'])).toEqual([
    '4',
    waits('for 16 GPUs'),
    waits("behind another user's run"),
    '1',
    '',
  ]);
});

test("a job that waits for its owner's quota holds back only that owner's", () => {
  expect(plan(['alice h200:3', 'alice h200:4', 'alice h200:1', 'bob h200:1'], { gpus: 4 })).toEqual([
    '4,5,6',
    waits('GPU quota'),
    waits('earlier run #1'),
    '7',
  ]);
});

test("a job that waits for GPUs keeps its owner's last job slot", () => {
  expect(plan(['bob h200:1', 'alice h200:16', 'alice cpu'], { jobs: 1 }).at(2)).toContain('earlier run #1');
});

test('a job that a lowered quota can never run holds back nothing', () => {
  expect(plan(['alice h200:8', 'alice h200:1'], { gpus: 4 })).toEqual([waits('quota to be raised'), '4']);
});

test("time limits reserve GPU-hours, and only today's use counts", () => {
  const sinceYesterday = {
    id: 'old',
    accounts: ['alice'],
    gpus: 2,
    startedAt: NOON - 30 * HOUR,
    endedAt: NOON - 10 * HOUR,
  };
  expect(
    plan(['alice h200:2 2', 'alice h200:2 2', 'alice h200:1 2'], { daily_gpu_hours: 10 }, [sinceYesterday]),
  ).toEqual(['4,5', waits('GPU-hours'), '6']);
});

test('when GPU-hours run out, a job that reserved its own goes on and one that did not is stopped', () => {
  const running = { accounts: ['alice'], gpus: 1, startedAt: NOON - 2 * HOUR };
  const holdings = [
    { ...running, id: 'reserved', timeLimitS: 8 * 3600 },
    { ...running, id: 'open-ended' },
  ];
  const stopped = (daily_gpu_hours: number) =>
    overDailyBudget(account('alice', { daily_gpu_hours }), { holdings, at: NOON }).map(({ id }) => id);
  expect([stopped(11), stopped(10), stopped(4)]).toEqual([[], ['open-ended'], ['reserved', 'open-ended']]);
});

test("a group's quota caps the sum of its members' jobs, and a profile's limit only that profile", () => {
  expect(plan(['alice h200:3', 'bob h200:2', 'carol h200:1'], {}, [], { gpus: 4 })).toEqual([
    '4,5,6',
    "Waiting for the group lab's GPU quota: it needs 2, and its members hold 3 of 4.",
    "Waiting behind another run: the group lab's quota does not cover both.",
  ]);
  expect(plan(['alice h200:2', 'alice local:2', 'alice h200:1'], { profile_gpus: { h200: 2 } })).toEqual([
    '4,5',
    '1,3',
    'Waiting for your h200 quota: it needs 1, and you hold 2 of 2.',
  ]);
});

test('a job is backfilled only if it ends, with its stop grace, before the one ahead could start', () => {
  const hint =
    "Waiting behind another user's run, which is ahead in the queue and needs the same GPUs. With --time-limit 1h50m or less, it could start now.";
  expect(plan(['a h200:4 2', 'b h200:16', 'c h200:1 2', 'c h200:1', 'c h200:1 1.9']).slice(2)).toEqual([
    hint,
    hint,
    '8',
  ]);
});

test('a running job with no time limit may end at any moment, so it leaves no time for backfill', () => {
  expect(plan(['a h200:4', 'b h200:16', 'b h200:1 0.1']).at(2)).toBe(
    'Waiting behind #1, which is ahead in the queue and needs the same GPUs.',
  );
  expect(plan(['a h200:4', 'a h200:1 2', 'b h200:16', 'c h200:1 1']).at(3)).toEqual(STARTS);
});

test('the job ahead could start as soon as one whole node is free', () => {
  const running = ['a h200:5 1', 'a h200:5 9', 'b h200:8'];
  expect(plan([...running, 'c h200:1 2', 'c h200:1 0.5']).slice(3)).toEqual([waits('--time-limit 50m'), STARTS]);
});

test('backfill spares the GPUs that a job will need once its quota lets it start', () => {
  const queue = ['alice h200:4 1', 'a h200:8 9', 'alice h200:4', 'b h200:16', 'c h200:4 5', 'c h200:4 0.5'];
  expect(plan(queue, { gpus: 4 }).slice(4)).toEqual([waits('--time-limit 50m'), STARTS]);
});

test('backfill may borrow the quota of the job ahead, but not its GPU-hours', () => {
  const queue = ['a h200:4 2', 'alice h200:16 1', 'alice h200:4 1'];
  expect(plan(queue, { gpus: 16, jobs: 1 }).at(2)).toEqual(STARTS);
  expect(plan(queue, { daily_gpu_hours: 21 }).at(2)).toEqual(STARTS);
  expect(plan(queue, { daily_gpu_hours: 20 }).at(2)).toEqual(waits('behind #1'));
  expect(plan(queue, {}, [], { daily_gpu_hours: 28 }).at(2)).toEqual(waits('behind'));
});

test('a short job is told when only a daily quota keeps it from being backfilled', () => {
  const jobs = ['bob h200:8 1', 'alice h200:16', 'alice h200:2 0.1'];
  expect(plan(jobs).at(-1)).toEqual(STARTS);
  expect(plan(jobs, { daily_gpu_hours: 48 }).at(-1)).toEqual(waits('daily quota may not cover both'));
});
