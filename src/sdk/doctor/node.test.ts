import { expect, test } from 'vitest';
import { judgeNode, type NodeFacts } from './node.ts';

const SOUND: NodeFacts = {
  gpus: 8,
  devices: ['/dev/nvidiactl'],
  cpus: 64,
  lockableBytes: Number.POSITIVE_INFINITY,
  hasInfiniband: true,
  hasPython: true,
};

test.each([
  [{}, []],
  [{ cpus: 1 }, ['warning cpus']],
  [{ lockableBytes: 2 ** 23 }, ['warning memlock']],
  [{ lockableBytes: 2 ** 23, hasInfiniband: false }, []],
  [{ devices: [] }, ['problem devices']],
  [{ hasPython: false }, ['warning cuda']],
])('a node with %j gets %j', (change, expected) => {
  const doubts = judgeNode({ ...SOUND, ...change }).filter(({ status }) => status !== 'ok');
  expect(doubts.map(({ status, name }) => `${status} ${name}`)).toEqual(expected);
});
