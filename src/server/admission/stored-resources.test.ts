import { expect, test } from 'vitest';
import type { JobSpec } from '../../contract/job-spec.ts';
import { CPU_PROFILE, type Settings } from '../settings/schema.ts';
import { resolveResources } from './resources.ts';
import { resolveStoredResources } from './stored-resources.ts';

const gpus = { ...CPU_PROFILE, executor: 'slurm', gpus_per_node: 8, series: 'h100' };
const PROFILES = { main: { ...gpus, series: 'h200' }, long: { ...gpus, partition: 'shared', time_limit: 86_400 } };

/** A spec of 0.2.0 does not name its second pool's profile. */
function resumeWith(profiles: object) {
  const request = { profiles: ['train=main:8', 'rollout=long:8'] };
  const { profiles: _, ...resources } = resolveResources(request, { profiles: PROFILES, default_profile: 'main' });
  return resolveStoredResources({ run_id: 'run-a', resources } as JobSpec, { profiles } as Settings);
}

test("an older spec's second pool is not given a like profile with a shorter time limit", () => {
  const short = { ...PROFILES.long, time_limit: 600 };
  expect(resumeWith({ short, ...PROFILES })).toMatchObject({ profiles: ['main', 'long'], time_limit_s: 86_400 });
});

test("an older spec's second pool is never moved to another partition", () => {
  const vip = { ...gpus, partition: 'vip' };
  expect(() => resumeWith({ main: PROFILES.main, vip })).toThrow('No profile offers the pool rollout');
});

test('a new pin_resource is taken', () => {
  const long = { ...PROFILES.long, pin_resource: 'pool_b' };
  expect(resumeWith({ ...PROFILES, long }).pools[1]?.pin_resource).toBe('pool_b');
});
