import { expect, test } from 'vitest';
import { CPU_PROFILE } from '../settings/schema.ts';
import { resolveResources } from './resources.ts';

const profiles = {
  cpu: CPU_PROFILE,
  h200: { ...CPU_PROFILE, gpus_per_node: 8, nodes: 3, emulated: true, time_limit: 3600 },
  local: { ...CPU_PROFILE, gpus_per_node: 4, devices: [4, 5, 6, 7] },
};
const resolve = (flags: string, time_limit_s?: number) =>
  resolveResources({ profiles: flags.split(' ').filter(Boolean), time_limit_s }, { profiles, default_profile: 'cpu' });

test.each([
  ['', 1, 0],
  ['h200', 1, 8],
  ['h200:3', 1, 3],
  ['h200:16', 2, 8],
  ['train=h200:16 rollout=h200:2', 3, 8],
  ['train=local:3 rollout=local:1', 1, 4],
])('"%s" is %d x %d', (flags, nodes, gpus_per_node) => {
  expect(resolve(flags)).toMatchObject({ nodes, gpus_per_node });
});

test.each([
  ['h200:12', 'The counts that fit are 1 to 8, 16, 24.'],
  ['h200:32', 'The counts that fit'],
  ['h200:0', 'The counts that fit'],
  ['h200:-1', 'Write [role=]name[:total GPUs]'],
  ['cpu:1', 'has no GPUs'],
  ['constructor', 'There is no profile'],
  ['h200 h200', 'its own role'],
  ['a=h200 a=h200', 'its own role'],
  ['a=h200:24 b=h200:1', 'more than their profiles have'],
  ['a=h200 b=local', 'Emulated and real'],
])('"%s" is refused', (flags, message) => {
  expect(() => resolve(flags)).toThrow(message);
});

test("a profile's time limit is the default and the most", () => {
  expect([resolve('h200').time_limit_s, resolve('h200', 60).time_limit_s, resolve('cpu').time_limit_s]).toEqual([
    3600,
    60,
    undefined,
  ]);
  expect(() => resolve('h200', 3601)).toThrow('at most 1h');
});
