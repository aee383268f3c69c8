import { expect, test } from 'vitest';
import { defaultCpus } from './default-cpus.ts';

const NODES = [
  'main*|2|(null)',
  'main*|192|gpu:h200:8(S:0-1),shard:h200:64(S:0-1)',
  'lean|24|gpu:a10:4(S:0,1),gpu:t4:4',
  'lean|64|gpu:8',
  '',
].join('\n');

test.each([
  [{ gpus: 8 }, 64],
  [{ gpus: 1, gres: 'gpu:h200' }, 8],
  [{ gpus: 0 }, 2],
  [{ gpus: 0, partition: 'lean' }, 4],
  [{ gpus: 2, partition: 'lean' }, 6],
  [{ gpus: 2, partition: 'lean,main', gres: 'gpu:a10' }, 12],
  [{ gpus: 1, gres: 'gpu:t4' }, 6],
  [{ gpus: 16 }, undefined],
])('%j gets %s CPUs', (request, cpus) => {
  expect(defaultCpus(request, NODES)).toBe(cpus);
});
