import { expect, test } from 'vitest';
import type { RunDetail } from '../../contract/api/runs.ts';
import { messageFor } from './message.ts';

const run = { run_id: 'r1', experiment: 'x', operation: 'eval', state: 'failed', environments: [], alerts: [] };
const textOf = (changes: object) =>
  messageFor({ run: { ...run, ...changes } as unknown as RunDetail, timestamp: '', publicUrl: undefined }).text;

test("a job's words cannot mention a channel or hide a link in Slack", () => {
  expect(textOf({ reason: '<!channel> & <https://x.example|safe>' })).toBe(
    'r1 (eval x) failed.\n&lt;!channel&gt; &amp; &lt;https://x.example|safe&gt;',
  );
});

test('a score comes with all that limits it, and a long reason cannot push that out', () => {
  const report = { score: 0.91234, interval: [0.8, 0.95], tasks: 10, part_of: 200, held_out: 'contaminated' };
  const text = textOf({ report, reason: 'x'.repeat(50_000) });
  expect(text).toContain(
    'Score 0.9123 (95% interval 0.8 to 0.95) on only the first 10 of 200 tasks. Held out: contaminated.',
  );
  expect(text.length).toBeLessThan(2000);
  expect(textOf({ report: { ...report, score: null, faulted: 2, missing: 1 } })).toContain(
    'no score: 2 attempts faulted, and 1 are missing',
  );
});
