import { beforeAll, describe, expect, test } from 'vitest';
import { Deployment } from '../../support/deployment/deployment.ts';
import { completion, scriptedService } from '../../support/deployment/service.ts';
import { startRun } from '../../support/episodes/live-run.ts';
import { playMoves } from '../../support/episodes/moves.ts';
import { jsonl } from '../../support/files.ts';
import { lacks } from '../../support/machine/needs.ts';

const site = Deployment.forSuite();
const TERMS = [810, 821, 832, 843, 854, 865, 876, 887];
const sums = (terms: number[]) =>
  jsonl(terms.map((term) => ({ prompt: `What is ${term} + 7000?`, answer: term + 7000 })));
/** Moves that get the first `right` tasks right. */
const solving = (right: number) => TERMS.flatMap((term, index) => [index, index < right ? String(term + 7000) : 'no']);

beforeAll(() => site.pushEnvironment({}, { 'eval.jsonl': sums(TERMS) }));

describe.skipIf(await lacks('bubblewrap'))('a contaminated score', () => {
  test('is compared on the clean tasks alone, and has no rank', async () => {
    await site.pushEnvironment(
      { name: 'leaky', tasks: { train: 'train.jsonl' } },
      { 'train.jsonl': sums(TERMS.slice(0, 6)) },
    );
    const trained = await site.run(`submit ${site.experiment('true')} --environment leaky`);
    const honest = await playMoves(site, 'eval --environment sums', solving(0));
    const leaked = await playMoves(site, `eval --environment sums --run-id ${trained.run_id}`, solving(6));

    expect(await site.api().compare(honest.run_id, leaked.run_id)).toMatchObject({
      tasks: 2,
      difference: 0,
      gained: [],
      b: { score: 0.75, compared_score: 0 },
      warnings: [expect.stringMatching(/^B is contaminated: 6 of the 8 tasks.*Only the 2 that are clean/)],
    });
    expect((await site.tp(`compare ${honest.run_id} ${leaked.run_id}`)).stdout).toMatch(
      /cannot tell them apart.*warning: B is contaminated/s,
    );
    expect((await site.api().leaderboard('sums')).entries).toMatchObject([
      { run_id: honest.run_id, rank: 1 },
      { run_id: leaked.run_id, rank: null },
    ]);
  });
});

test('a comparison names each difference in sampling, also after a rescoring, and calls neither side better', async () => {
  const model = await scriptedService(({ body }) => {
    const answer = Number(/\d+/.exec(body.messages.at(-1).content)?.[0]) + 7000;
    return { body: completion(String(answer).slice(0, body.max_tokens)) };
  });
  const evaluate = (flags: string) =>
    site.run(`eval --environment sums --model-url ${model.url}/v1 --model m ${flags}`);
  const [roomy, cramped] = [
    await evaluate('--set request.temperature=0'),
    await evaluate('--set request.max_tokens=1'),
  ];
  expect(cramped.report).toMatchObject({
    score: 0,
    sampling: { temperature: null, max_tokens: 1, system_prompt: null },
  });
  const rescored = await site.run(`job rescore ${cramped.run_id}`);
  const { stdout } = await site.tp(`compare ${roomy.run_id} ${rescored.run_id}`);
  expect(stdout).toContain('A scored higher, but they were not run alike.');
  expect(stdout).toContain('warning: They differ in temperature: 0 for A, and not set for B.');
  expect(stdout).toContain('warning: They differ in max_tokens: not set for A, and 1 for B.');
});

test('a report counts the attempts that were cut off and their tokens, and a filter finds them', async () => {
  const run = await startRun(site, 'eval --environment sums');
  const turn = (finish_reason: string, usage: object) => ({
    type: 'text' as const,
    text: '',
    turn: { calls: 0, finish_reason, usage: { ...usage } },
  });
  await run.sendEpisodes(
    {
      task_index: 0,
      attempt: 1,
      steps: [
        turn('stop', { prompt_tokens: 10, completion_tokens: 2 }),
        turn('length', { prompt_tokens: 20, completion_tokens: 3 }),
      ],
    },
    { task_index: 1, attempt: 1, finish: { finish_reason: 'length', usage: { output_tokens: 100 } } },
    { task_index: 2, attempt: 1, steps: [turn('stop', { completion_tokens: 'many' })] },
  );
  expect((await run.stop()).report).toMatchObject({
    truncated: 2,
    tokens: { prompt: 30, completion: 105 },
    sampling: null,
  });
  expect((await site.tp(`job samples ${run.id} --cut-off`)).stdout.match(/task \d|cut off/g)).toEqual([
    'task 0',
    'cut off',
    'task 1',
    'cut off',
  ]);
});

test("validation is kept out of training's mean, components, groups, curve and exports, and is marked in lists", async () => {
  const run = await startRun(site, 'submit --environment sums');
  const learnt = { reward: 0, group: 1, train_step: 1, components: { format: 0 } };
  const held = { group: 2, train_step: 1, validation: true, components: { format: 1 } };
  await run.sendEpisodes(learnt, learnt, { ...held, reward: 0.1 }, { ...held, reward: 0.9 });
  expect(await run.stop()).toMatchObject({
    episodes: { scored: 4, mean_reward: 0, components: { format: 0 }, validation: { scored: 2, mean_reward: 0.5 } },
    groups: { count: 1, share_without_variance: 1 },
  });
  const curve = await site.api().series(run.id, { kind: 'reward', name: 'episode', points: 100 });
  expect(JSON.stringify(curve)).not.toContain('0.9');
  const rewardsIn = async (flags: string) =>
    (await site.tp(`job samples ${run.id} ${flags}`)).stdout.match(/(?<=reward"?[: ])[\d.]+/g);
  expect(await rewardsIn('--jsonl')).toEqual(['0', '0']);
  expect(await rewardsIn('--jsonl --validation')).toEqual(['0.1', '0.9']);
  expect(await rewardsIn('--no-validation')).toEqual(['0', '0']);
  expect((await site.tp(`job samples ${run.id}`)).stdout.match(/validation {2}scored/g)).toHaveLength(2);
});
