import { expect, test } from 'vitest';
import { hasNodeRunOut } from './node-memory.ts';

test.for([
  ['max 9\noom 0\noom_kill 1\noom_group_kill 0\n', true],
  ['max 9\noom 1\noom_kill 1\noom_group_kill 0\n', false],
  ['oom_kill_disable 0\nunder_oom 0\noom_kill 2\noom 0\n', true],
  ['oom_kill_disable 0\nunder_oom 0\noom_kill 2\noom 31\n', false],
  ['oom_kill_disable 0\nunder_oom 0\noom_kill 0\noom 0\n', false],
] as const)("a kill is the node's only if the container never met its own limit: %j", async ([counters, expected]) => {
  expect(await hasNodeRunOut(async () => counters)).toBe(expected);
});
