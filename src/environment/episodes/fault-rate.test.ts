import { expect, test } from 'vitest';
import { FaultRate } from './fault-rate.ts';

/** One character for each episode, a second apart: x faulted, . scored, - abandoned. In the result, w warns and S stops. */
function rulings(episodes: string): string {
  const watcher = new FaultRate({ action: 'stop', rate: 0.5, window: 4, grace_s: 4 });
  const kinds = {
    x: { status: 'faulted', fault: { source: 'judge', message: '' } },
    '.': { status: 'scored' },
    '-': { status: 'abandoned' },
  } as const;
  const marks = { warn: 'w', stop: 'S', none: '_' };
  return [...episodes]
    .map((kind, second) => marks[watcher.observe(kinds[kind as 'x'], second * 1000)?.action ?? 'none'])
    .join('');
}

test.each([
  ['a stray fault now and then is let be', 'x...x...x', '_________'],
  ['a rate that lasts warns, then stops', 'xx.x.x', '_w___S'],
  ['a burst that passes only warns, and a later one warns again', 'xx....xx', '_w_____w'],
  ['abandoned episodes do not dilute it', 'x---x---x', '____w___S'],
])('%s', (_, episodes, expected) => {
  expect(rulings(episodes)).toBe(expected);
});
