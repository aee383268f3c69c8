import { expect, test } from 'vitest';
import type { Quota } from '../../contract/api/accounts.ts';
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

const situation = (holdings: Holding[], alices: Partial<Quota>) => ({
  at: NOON,
  holdings,
  quotaOf: (user: string) => ({ gpus: null, jobs: null, daily_gpu_hours: null, ...(user === 'alice' && alices) }),
});

/** Each job is "owner profile [hours]". The result has its GPU indexes, or why it waits. */
function plan(jobs: string[], alices: Partial<Quota> = {}, holdings: Holding[] = []): string[] {
  const queue = jobs.map((job, index) => {
    const [owner = '', profile = '', hours] = job.split(' ');
    const request = { profiles: [profile], time_limit_s: hours ? Number(hours) * 3600 : undefined };
    return { id: `#${index}`, owner, resources: resolveResources(request, { profiles, default_profile: 'cpu' }) };
  });
  return planQueue(queue, situation(holdings, alices)).map((one) =>
    'grant' in one ? one.grant.indexes.join() : one.waitsFor,
  );
}

const waits = (why: string) => expect.stringContaining(why);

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
    waits('behind #1'),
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
  const sinceYesterday = { id: 'old', owner: 'alice', gpus: 2, startedAt: NOON - 30 * HOUR, endedAt: NOON - 10 * HOUR };
  expect(
    plan(['alice h200:2 2', 'alice h200:2 2', 'alice h200:1 2'], { daily_gpu_hours: 10 }, [sinceYesterday]),
  ).toEqual(['4,5', waits('GPU-hours'), '6']);
});

test('when GPU-hours run out, a job that reserved its own goes on and one that did not is stopped', () => {
  const running = { owner: 'alice', gpus: 1, startedAt: NOON - 2 * HOUR };
  const holdings = [
    { ...running, id: 'reserved', timeLimitS: 8 * 3600 },
    { ...running, id: 'open-ended' },
  ];
  const stopped = (daily_gpu_hours: number) =>
    overDailyBudget(situation(holdings, { daily_gpu_hours })).map(({ id }) => id);
  expect([stopped(11), stopped(10), stopped(4)]).toEqual([[], ['open-ended'], ['reserved', 'open-ended']]);
});
