import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Deployment } from '../support/deployment/deployment.ts';

const REPLY_BYTES = 50_000;

// It plays until a reset is refused, which takes the server to be away, and then waits in one until it is back.
const JOB = `import { existsSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { EnvironmentClient } from 'tuneplane';
const out = (name) => process.env.TUNEPLANE_OUT_DIR + '/' + name;
const environment = await EnvironmentClient.connect();
console.log('ready');
while (!existsSync(out('go'))) await sleep(20);
let played = 0;
const play = async (reply_timeout_s) => {
  await environment.reset({ index: 0, reply_timeout_s });
  await environment.reply('x'.repeat(${REPLY_BYTES / 2}));
  played += 1;
};
try {
  while (played < 2000) await play(2).then(() => sleep(5));
} catch (error) {
  writeFileSync(out('refusal'), error.message);
}
await play(100);
console.log('played', played);
while (!existsSync(out('end'))) await sleep(20);
environment.close();`;

test('episodes that cannot be stored make resets wait, and none is lost', async () => {
  const site = Deployment.forTest({ episode_backlog_limit: '1M' });
  await site.pushEnvironment();
  const runId = await site.start(`submit ${site.experiment('node job.mjs', { 'job.mjs': JOB })} --environment sums`);
  await site.untilLogged(runId, 'ready');
  const { out_dir: out } = await site.api().run(runId);
  await site.json('server stop');
  writeFileSync(join(out, 'go'), '');
  await expect.poll(() => readFileSync(join(out, 'refusal'), 'utf8')).toContain('Too many episodes are waiting');
  const waiting = statSync(join(site.home.runs, runId, 'episodes.spool')).size;
  expect(waiting).toBeGreaterThan(2 ** 20);
  expect(waiting).toBeLessThan((2000 * REPLY_BYTES) / 4);

  await site.json('server start');
  await site.untilLogged(runId, 'alert episode_backlog is over');
  writeFileSync(join(out, 'end'), '');
  const { state, log, episodes, alerts } = await site.ended(runId);
  expect(state).toBe('succeeded');
  expect(log).toContain(`played ${episodes.scored}\n`);
  expect(alerts.filter(({ code }) => code === 'episode_backlog')).toMatchObject([{ over: true }]);
});
