// Training steps of a real size, at the default settings and in real time.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { Deployment } from '../support/deployment/deployment.ts';
import { distinctReplies, judgedSite, VERDICT } from '../support/deployment/judged.ts';
import { scriptedService } from '../support/deployment/service.ts';
import { submitSteps } from '../support/episodes/attempts.ts';
import { fixture } from '../support/files.ts';

const GENERATION = { pauseMs: 61_000 };

async function gradedSite(): Promise<Deployment> {
  const grader = await scriptedService(({ body: { rollout } }) => {
    if (rollout.text === 'hang') return 'hang';
    return rollout.text === 'fine' ? { body: { reward: 1 } } : { status: 400 };
  });
  const site = Deployment.forTest({ allowed_hosts: [grader.host] });
  await site.pushEnvironment({ verifier: { kind: 'endpoint', url: grader.url }, timeouts: { verify: 8 } });
  return site;
}

test('12 timeouts in each step of 512, with a minute of generation between, neither warn nor stop', async () => {
  const site = await gradedSite();
  const step = [...Array(12).fill('hang'), ...Array(500).fill('fine')];
  const run = await site.run(submitSteps(site, [step, step], GENERATION));
  expect(run.episodes).toMatchObject({ scored: 1000, faulted: 24 });
  expect(run.alerts.map(({ code }) => code)).not.toContain('fault_rate');
});

test('an outage that faults each step at once stops the run in its second step', async () => {
  const site = await gradedSite();
  const run = await site.json(`${submitSteps(site, Array(4).fill(Array(512).fill('down')), GENERATION)} --wait`, {}, 1);
  expect(run.reason).toContain('Stopped for its fault rate');
  expect(run.episodes.faulted).toBeGreaterThan(512);
  expect(run.episodes.faulted).toBeLessThanOrEqual(1024);
});

test('with a 5 s judge and 512 episodes, each of the two values that the warning advises ends the faults', async () => {
  const { site, configure } = await judgedSite(() => sleep(5000, { body: VERDICT }), {});
  const step = (name: string, reset = {}) => site.run(submitSteps(site, [distinctReplies(512, name)], { reset }));
  const late = await step('first');
  expect(late.episodes.faulted).toBeGreaterThan(0);
  const warning =
    /warning: The judge takes.*reply_timeout_s=(\d+) .*judge.concurrency to (\d+) .*\n(?=[\s\S]*^fault:)/m;
  expect(late.log).toMatch(warning);
  const [, timeout, concurrency] = (warning.exec(late.log) ?? []).map(Number);

  const patient = await step('second', { reply_timeout_s: timeout });
  configure({ concurrency });
  for (const { episodes, alerts } of [patient, await step('third')]) {
    expect(episodes).toMatchObject({ scored: 512, faulted: 0 });
    expect(alerts.map(({ code }) => code)).not.toContain('judge_queue');
  }
});

test("a run's judge tokens are still counted after the server restarts", async () => {
  const { site, model } = await judgedSite(() => ({ body: VERDICT }), {}, { judge_token_limit: 200 });
  const script = `import { existsSync } from 'node:fs';
import { judge } from 'tuneplane';
const ask = (content) => judge.chat([{ role: 'user', content }]).then(() => console.log(content, 'answered'));
await ask('first');
await ask('second');
while (!existsSync(process.env.TUNEPLANE_OUT_DIR + '/go')) await new Promise((resolve) => setTimeout(resolve, 50));
await ask('third').catch((error) => console.log(error.name, error.message));`;
  const runId = await site.start(`submit ${site.experiment('node ask.mjs', { 'ask.mjs': script })}`);
  await site.untilLogged(runId, 'second answered');
  await site.json('server stop');
  await site.json('server start');
  writeFileSync(join((await site.api().run(runId)).out_dir, 'go'), '');
  expect(await site.ended(runId)).toMatchObject({
    state: 'stopped',
    alerts: [{ code: 'judge_token_limit' }],
    log: expect.stringMatching(/Fault .*judge_token_limit/),
  });
  expect(model.received).toHaveLength(2);
});

test('a judge that counts no tokens does not defeat the limit in silence', async () => {
  const { site } = await judgedSite(() => ({ body: { ...VERDICT, usage: undefined } }), {}, { judge_token_limit: 200 });
  expect((await site.run(submitSteps(site, [distinctReplies(3)]))).alerts).toMatchObject([
    { code: 'judge_tokens_unknown' },
  ]);
});

test('an evaluation that either limit stopped has no score, and resumes complete it', async () => {
  const { site, configure } = await judgedSite(() => ({ body: VERDICT }), {}, { episode_limit: 3 });
  const experiment = site.experiment('node play.mjs', { 'play.mjs': fixture('jobs/each-attempt.mjs') });
  const stopped = { state: 'stopped', report: { score: null } };
  expect(await site.json(`eval ${experiment} --environment sums --samples 3 --wait`, {}, 1)).toMatchObject(stopped);
  configure({}, { judge_token_limit: 1 });
  expect(await site.json('job resume --wait', {}, 1)).toMatchObject(stopped);
  configure({}, { episode_limit: 3 });
  expect(await site.json('job resume --wait')).toMatchObject({ report: { score: 1 }, episodes: { scored: 6 } });
});
