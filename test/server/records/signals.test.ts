// What a run shows of what is learnt: components, groups of tasks, and the generation that taught nothing.
import { beforeAll, describe, expect, test } from 'vitest';
import type { RunDetail } from '../../../src/contract/api/runs.ts';
import type { EpisodeRecord } from '../../../src/contract/episode.ts';
import { withDatabase } from '../../support/deployment/database.ts';
import { Deployment } from '../../support/deployment/deployment.ts';
import { endingIn, type LiveRun, startRun } from '../../support/episodes/live-run.ts';
import { fixture, jsonl } from '../../support/files.ts';

const site = Deployment.forSuite({ monitor_interval: '1h' });
const [SUMS, WORDS] = ['admin/sums@1.0.0', 'admin/words@1.0.0'];
const VERIFY = `export function verify(task, { text }) {
  return { reward: text === 'yes', components: { length: text.length, ...(text === 'yes' && { polite: true }) } };
}`;

function pushWords(version: string, group_by: string) {
  const words = (...all: string[][]) =>
    jsonl(all.map(([word, place]) => ({ prompt: `Is there a ${word}?`, place, kind: 'noun' })));
  return site.pushEnvironment(
    {
      name: 'words',
      version,
      tasks: { train: 'train.jsonl', eval: 'eval.jsonl', group_by },
      verifier: { kind: 'plugin', entry: 'plugin/verify.mjs:verify' },
    },
    {
      'train.jsonl': words(['fish', 'sea']),
      'eval.jsonl': words(['moon', 'sky'], ['sun', 'sky'], ['whale', '__proto__'], ['thought']),
      'plugin/verify.mjs': VERIFY,
    },
  );
}

beforeAll(async () => {
  await site.pushEnvironment();
  await pushWords('1.0.0', 'place');
});

describe('an evaluation', () => {
  let run: RunDetail;
  beforeAll(async () => {
    const job = site.experiment('node play.mjs 0=yes 1=no 2=yes 3=no 0=too-late', {
      'play.mjs': fixture('jobs/play-mix.mjs'),
    });
    run = await site.run(`eval ${job} --environment ${WORDS}`);
  });

  test('reports each component and each group, over the attempts that count', async () => {
    const near = (...bounds: number[]) => bounds.map((bound) => expect.closeTo(bound, 3));
    expect(run.report).toMatchObject({ score: 0.5, group_by: 'place' });
    // These are Student's interval of 3, 2, 3 and 2, and Wilson's of 2 in 2.
    expect(run.report?.components).toEqual({
      length: { mean: 2.5, interval: near(1.5813, 3.4187), tasks: 4, attempts: 4 },
      polite: { mean: 1, interval: near(0.3424, 1), tasks: 2, attempts: 2 },
    });
    expect(Object.entries(run.report?.by_group ?? {})).toEqual([
      ['(none)', { score: 0, interval: near(0, 0.7935), tasks: 1 }],
      ['__proto__', { score: 1, interval: near(0.2065, 1), tasks: 1 }],
      ['sky', { score: 0.5, interval: near(0.0945, 0.9055), tasks: 2 }],
    ]);
    const { stdout } = await site.tp(`job status ${run.run_id}`);
    expect(stdout).toMatch(/^polite +1 +0\.3424 to 1 +2 \(only 2 of 4 attempts have it\)$/m);
    expect(stdout).toMatch(/^BY PLACE .*\n(.*\n){2}sky +0\.5 +0\.09453 to 0\.9055 +2$/m);
  });

  test('is grouped anew when another version scores it again', async () => {
    await pushWords('2.0.0', 'kind');
    const { report } = await site.run(`job rescore ${run.run_id}`);
    expect(report?.by_group).toEqual({ noun: { score: 0.5, interval: report?.interval, tasks: 4 } });
  });

  test('opens with a measurement that an earlier release stored', async () => {
    await withDatabase(site, async (db) => {
      const stored = await db.selectFrom('runs').select('measurement').where('id', '=', run.run_id).executeTakeFirst();
      const { components, by_group, ...older } = JSON.parse(stored?.measurement ?? '');
      await db
        .updateTable('runs')
        .set({ measurement: JSON.stringify(older) })
        .where('id', '=', run.run_id)
        .execute();
    });
    const { report } = await site.api().run(run.run_id);
    expect([report?.score, report?.components, report?.by_group]).toEqual([0.5, {}, {}]);
  });

  test('gives neither until it is complete, and any finite component after that', async () => {
    const live = await startRun(site, 'eval --environment sums');
    const attempt = { attempt: 1, task_group: 'a', components: { huge: 1.5e308 } };
    await live.sendEpisodes(attempt);
    expect((await live.status()).report).toMatchObject({ score: null, components: null, by_group: null });
    expect((await site.tp(`job status ${live.id}`)).stdout).toContain('so far, and not a result: huge');
    await live.sendEpisodes({ ...attempt, task_index: 1 });
    expect((await live.status()).report?.components).toMatchObject({ huge: { mean: 1.5e308 } });
  });
});

describe('a training run', () => {
  let run: LiveRun;
  const scored = (train_step: number, task_group: string, reward: number, fields: Partial<EpisodeRecord> = {}) => ({
    train_step,
    task_group,
    reward,
    components: { 'a:b': reward * 2 },
    ...fields,
  });
  const means = (curves: { buckets: { mean: number }[] }[]) =>
    curves.map(({ buckets, ...curve }) => ({ ...curve, means: buckets.map(({ mean }) => mean) }));

  beforeAll(async () => {
    run = await startRun(site, 'submit --environment sums');
    await run.sendEpisodes(scored(1, 'sea', 0), scored(1, 'sky', 1), {
      train_step: 1,
      task_group: 'sky',
      ...endingIn(null),
    });
    await run.sendEpisodes(scored(2, 'sea', 1), scored(2, 'sea', 0.25, { validation: true }));
    await run.send('hardware', [JSON.stringify({ type: 'metrics', step: 1, time: 5, values: { reward: 9 } })]);
  });

  test('has curves of each component and group, with validation and faults apart', async () => {
    expect(means(await site.json(`job rewards ${run.id} --components --groups`))).toEqual([
      { by: 'step', environment: null, component: 'a:b', means: [1, 2] },
      { by: 'validation', environment: null, component: 'a:b', means: [0.5] },
      { by: 'step', environment: null, group: 'sea', means: [0, 1] },
      { by: 'validation', environment: null, group: 'sea', means: [0.25] },
      { by: 'step', environment: null, group: 'sky', means: [1] },
    ]);
    expect((await site.tp(`job rewards ${run.id}`)).stdout).toMatch(/^reward for sea +2 +0 +1 +▁█$/m);
    const { stdout } = await site.tp(`job metrics ${run.id}`);
    expect(stdout).toMatch(
      /^platform:reward: 1 at step 2 \(1 fault.*^platform:component\/a:b .*^reward: 9 at step 1/ms,
    );
  });

  test('puts them in JSON and CSV only when asked', async () => {
    expect(await site.json(`job metrics ${run.id}`)).toEqual([{ seq: 1, key: 'reward', step: 1, value: 9, time: 5 }]);
    expect(await site.json(`job rewards ${run.id}`)).toMatchObject([{ by: 'step' }, { by: 'validation' }]);
    expect(new Set((await site.api().series(run.id)).map(({ kind }) => kind))).toEqual(new Set(['metric', 'reward']));
    expect((await site.tp(`job metrics ${run.id} --csv --rewards`)).stdout).toContain(
      'reward,1,9,5\nplatform:reward,1,0.5,\nplatform:reward,2,1,\nplatform:validation/reward,2,0.25,\n',
    );
  });

  test('exports every step, although a chart has fewer points', async () => {
    const steps = Array.from({ length: 2100 }, (_, index) => 10 + index);
    await run.sendEpisodes(...steps.map((step) => scored(step, 'land', step % 2)));
    const points = await site.json(`job metrics ${run.id} --key platform:group/land`);
    expect(points).toMatchObject(steps.map((step) => ({ step, value: step % 2, count: 1 })));
  });
});

test('a mix has its curves and its generation without variance for each environment', async () => {
  const run = await startRun(site, `submit --environment sums --environment ${WORDS}`);
  const rollout = (environment: string, group: number, reward: number | null, completion_tokens?: number) => ({
    environment,
    group,
    ...endingIn(reward),
    finish: { usage: { completion_tokens } },
  });
  await run.sendEpisodes(rollout(SUMS, 1, 1, 10), rollout(SUMS, 1, null, 500), rollout(SUMS, 2, 0, 5));
  expect((await run.status()).generation).toBeNull();
  await run.sendEpisodes(rollout(SUMS, 2, 0, 5), rollout(SUMS, 1, 1, 60), {
    ...rollout(SUMS, 1, 0, 900),
    validation: true,
  });
  // The second group had no variance until now, and the third has only one rollout.
  await run.sendEpisodes(rollout(SUMS, 2, 1, 5), rollout(SUMS, 3, 1, 15));
  const byTokens = { unit: 'completion_tokens', total: 100, without_variance: 70, share_without_variance: 0.7 };
  expect((await run.status()).generation).toEqual(byTokens);
  expect((await site.tp(`job status ${run.id}`)).stdout).toMatch(/70% of completion tokens went to .*\n.*--mixed/);

  // Two of these names are stored alike.
  const components = { 'x\0': 1, 'x\uD800': 1 };
  await run.sendEpisodes(...[0, 1].map((reward) => ({ ...rollout(WORDS, 4, reward), task_group: 'sea', components })));
  expect(await run.status()).toMatchObject({
    generation: { unit: 'rollouts', total: 8, without_variance: 2, share_without_variance: 0.25 },
    environments: [{ generation: byTokens }, { generation: { unit: 'rollouts', without_variance: 0 } }],
  });
  expect(await site.json(`job rewards ${run.id} --groups`)).toMatchObject([
    { by: 'episode', environment: WORDS, group: 'sea', buckets: [{ count: 2, mean: 0.5 }] },
  ]);
  await run.stop();
  await site.api().deleteRun(run.id);
  for (const table of ['rollout_groups', 'generation_totals'] as const) {
    const rows = withDatabase(site, (db) => db.selectFrom(table).selectAll().where('run_id', '=', run.id).execute());
    expect(await rows).toEqual([]);
  }
});
