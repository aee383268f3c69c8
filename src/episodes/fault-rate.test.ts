import { expect, test } from 'vitest';
import { FaultRate } from './fault-rate.ts';

/** One character for each episode, a second apart: x faulted, . scored. In the result, w warns and S stops. */
function rulings(episodes: string): string {
  const watcher = new FaultRate({ action: 'stop', rate: 0.5, window: 4, grace_s: 4 }, 'episodes');
  const marks = { warn: 'w', stop: 'S', none: '_' };
  return [...episodes]
    .map((kind, second) => marks[watcher.observe(kind === 'x' ? 'judge' : undefined, second * 1000)?.action ?? 'none'])
    .join('');
}

test.each([
  ['a stray fault now and then is let be', 'x...x...x', '_________'],
  ['a rate that lasts warns, then stops', 'xx.x.x', '_w___S'],
  ['a burst that passes only warns, and a later one warns again', 'xx....xx', '_w_____w'],
])('%s', (_, episodes, expected) => {
  expect(rulings(episodes)).toBe(expected);
});
