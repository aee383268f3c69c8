import { expect, test } from 'vitest';
import { profile } from './profile.ts';

test.each([
  [{ executor: 'docker', nodes: 2, gpus_per_node: 8 }, 'nodes', 'the docker executor has one machine'],
  [{ partition: 'gpu' }, 'partition', 'set "executor" to slurm'],
  [{ executor: 'slurm', image: 'python:3.12' }, 'image', 'set "executor" to docker or kubernetes'],
  [{ executor: 'slurm', gres: 'gpu:8' }, 'gres', 'without a count'],
  [{ executor: 'slurm', memory: 64_000 }, 'memory', 'with its unit'],
])('%j is refused', (values, key, words) => {
  expect(profile.safeParse(values).error?.issues).toMatchObject([
    { path: [key], message: expect.stringContaining(words) },
  ]);
});

test.each(['64G', '64Gi', '64 GiB', '64gb', '65536M'])('%s of memory is 64 GiB', (memory) => {
  expect(profile.parse({ executor: 'docker', memory }).memory).toBe(64 * 2 ** 30);
});
