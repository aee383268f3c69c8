import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { distinctReplies, judgedSite, VERDICT } from '../../support/deployment/judged.ts';
import { submitSteps } from '../../support/episodes/attempts.ts';

test('a queue that cannot meet its deadline is warned of in the status and the log, before any fault', async () => {
  // Only the first request is answered. The others wait until the test has seen the warning.
  let [asked, isHeld] = [0, true];
  const answer = async () => {
    if (++asked === 1) await sleep(2000);
    else while (isHeld) await sleep(20);
    return { body: VERDICT };
  };
  const { site } = await judgedSite(answer, { concurrency: 1 });
  const runId = await site.start(submitSteps(site, [distinctReplies(64)]));
  await site.untilLogged(runId, 'warning: The judge takes');
  isHeld = false;
  const { alerts, log, episodes } = await site.ended(runId);
  const advice = /will miss their deadline of 54 s.*reply_timeout_s=\d+ .*judge.concurrency to \d+ /;
  expect(alerts).toContainEqual({
    code: 'judge_queue',
    message: expect.stringMatching(advice),
    raised_at: expect.any(String),
    over: false,
  });
  expect(log.match(/The judge takes/g)).toHaveLength(1);
  expect(episodes).toMatchObject({ scored: 64, faulted: 0 });
});

test('the warning of a long queue is over once the judge keeps up', async () => {
  let [asked, heldAt] = [0, 2];
  const answer = async () => {
    const place = ++asked;
    if (place === 1) await sleep(2000);
    while (place === heldAt) await sleep(20);
    return { body: VERDICT };
  };
  const { site } = await judgedSite(answer, { concurrency: 1 });
  const steps = ['a', 'b', 'c', 'd', 'e'].map((prefix) => distinctReplies(64, prefix));
  const runId = await site.start(submitSteps(site, steps));
  await site.untilLogged(runId, 'warning: The judge takes');
  // The last answer waits until the runner has logged the ending.
  heldAt = steps.flat().length;
  await site.untilLogged(runId, 'alert judge_queue is over');
  heldAt = 0;
  const { alerts } = await site.ended(runId);
  expect(alerts.filter(({ code }) => code === 'judge_queue')).toMatchObject([{ over: true }]);
});

test('judge_token_limit stops a run, whose unjudged episodes are stored as faults, and a resume counts afresh', async () => {
  const settings = { judge_token_limit: 500 };
  const { site, model, configure } = await judgedSite(() => ({ body: VERDICT }), { concurrency: 1 }, settings);
  const run = await site.json(`${submitSteps(site, [distinctReplies(12)])} --then eval --wait`, {}, 1);
  const reason = expect.stringMatching(/used its 500 judge tokens.*tp job resume.*judge_token_limit/);
  expect(run).toMatchObject({ state: 'stopped', reason, follow_up_run_ids: [] });
  expect(model.received).toHaveLength(5);
  expect(run.judge).toMatchObject({ requests: 12, failed: 7, prompt_tokens: 500, completion_tokens: 50 });
  expect(run.episodes).toMatchObject({ scored: 5, faulted: 7, mean_reward: 1 });
  expect(await site.api().episodes(run.run_id, { status: 'faulted', limit: 1 })).toMatchObject([
    { reward: null, finished: true, fault: { source: 'judge', message: expect.stringContaining('judge_token_limit') } },
  ]);

  configure({}, { judge_token_limit: 900 });
  const resumed = await site.ended(await site.start(`job resume ${run.run_id}`));
  expect(resumed).toMatchObject({ state: 'succeeded', episodes: { scored: 12, faulted: 0 } });
});
