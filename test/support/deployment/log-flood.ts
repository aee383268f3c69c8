import { existsSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { isFinal } from '../../../src/contract/run-state.ts';
import { peakMibOf } from '../machine/memory.ts';
import { runnerPid } from '../machine/processes.ts';
import type { Deployment } from './deployment.ts';

export const FLOODS = [
  ['lines without end', 'yes "step 1: loss 0.25, reward 0.75, and all is well"'],
  ['one line without end', `tr '\\0' x < /dev/zero`],
];

const LONG_POLL = { timeout: 500_000 };

/** Runs a job that prints `printed` bytes and then fails, on a server whose `log_limit` is `limit`. */
export async function expectFloodIsSurvived(
  site: Deployment,
  { flood, printed, limit }: { flood: string; printed: number; limit: number },
): Promise<{ serverMib: number; runnerMib: number; logBytes: number }> {
  const hold = 'cd "$TUNEPLANE_OUT_DIR"; touch printed; until [ -e go ]; do sleep 0.05; done';
  const command = `echo first words; ${flood} | head -c ${printed}; ${hold}; echo; echo Traceback; exit 3`;
  const { run_id: runId, out_dir: out } = await site.json(`submit ${site.experiment(command)}`);
  const { pid } = site.address;
  await expect.poll(() => existsSync(join(out, 'printed')), LONG_POLL).toBe(true);
  const runnerMib = peakMibOf(runnerPid(site, runId));
  expect(statSync(join(site.home.runs, runId, 'logs.spool')).size).toBeLessThan(1.1 * limit);
  writeFileSync(join(out, 'go'), '');
  await expect.poll(async () => isFinal((await site.api().run(runId)).state), LONG_POLL).toBe(true);

  const run = await site.api().run(runId);
  expect(run).toMatchObject({ state: 'failed', exit_code: 3, alerts: [{ code: 'log_limit' }, { code: 'log_cut' }] });
  let [logBytes, ends, notes] = [0, ['', ''], ''];
  for (let page = { next: 0, more: true, text: '' }; page.more; logBytes += page.text.length) {
    page = await site.api().logs(runId, { after: page.next });
    ends = [ends[0] || page.text, (ends[1] + page.text).slice(-1000)];
    notes += page.text.match(/warning: The log has reached|log: .* is left out here/g) ?? '';
  }
  expect(ends).toEqual([expect.stringContaining('first words\n'), expect.stringContaining('\nTraceback\n')]);
  expect(notes).toMatch(/reached.*iB \([\d,]+ bytes\).*left out/);
  expect(statSync(join(out, '../logs/job.log')).size).toBe(logBytes);
  expect(logBytes).toBeLessThan(limit + 2000);

  const serverMib = peakMibOf(pid);
  expect(Math.max(serverMib, runnerMib)).toBeLessThan(400);
  return { serverMib, runnerMib, logBytes };
}
