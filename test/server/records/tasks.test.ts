// How each task of a run fared, as `tp job tasks` lists it.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import type { RunTaskQuery } from '../../../src/contract/api/run-tasks.ts';
import type { EpisodeRecord } from '../../../src/contract/episode.ts';
import { Deployment } from '../../support/deployment/deployment.ts';
import { endingIn, type LiveRun, startRun } from '../../support/episodes/live-run.ts';

const site = Deployment.forSuite({ monitor_interval: '1h' });
const [SUMS, GRADED] = ['admin/sums@1.0.0', 'admin/graded@1.0.0'];
const played = (task_index: number, rewards: (number | null)[], fields: Partial<EpisodeRecord> = {}) =>
  rewards.map((reward) => ({ task_index, task_id: `t${task_index}`, ...endingIn(reward), ...fields }));
const idsOf = async ({ id }: LiveRun, query: Partial<RunTaskQuery>) =>
  (await site.api().runTasks(id, query)).map(({ task_id }) => task_id);

beforeAll(async () => {
  await site.pushEnvironment();
  await site.pushEnvironment({ name: 'graded', reward_range: [-5, 5] });
  site.tokens.bob = (await site.api().addUser('bob')).token;
});

describe('a training run', () => {
  let run: LiveRun;
  beforeAll(async () => {
    run = await startRun(site, 'submit --environment sums');
    await run.sendEpisodes(
      ...played(2, [0, 0], { train_step: 1 }),
      ...played(2, [1, 1, null], { train_step: 2 }),
      ...played(0, [1, null, 1], { train_step: 1 }),
      ...played(0, [0], { train_step: 1, validation: true }),
      ...played(1, [0, 0]),
      ...played(3, [0.5, 0.5]),
      ...played(4, [0.25, 0.75]),
      ...played(5, [1]),
      ...played(6, [null, null]),
      { task_index: 7, status: 'abandoned', reward: null },
    );
  });

  test('lists each task, and no fault or validation counts as a reward', async () => {
    const listed = await site.json(`job tasks ${run.id}`);
    expect(listed).toMatchObject([
      { task_id: 't0', task_index: 0, environment: SUMS, attempts: 3, scored: 2, faults: 1, mean: 1, std: 0 },
      { task_id: 't1', attempts: 2, mean: 0, std: 0, outcome: 'unsolved' },
      { task_id: 't2', attempts: 5, faults: 1, mean: 0.5, std: 0.5, min: 0, max: 1, outcome: 'mixed' },
      { task_id: 't3', mean: 0.5, std: 0, outcome: 'unsolved' },
      { task_id: 't4', mean: 0.5, std: 0.25, outcome: 'mixed' },
      { task_id: 't5', attempts: 1, std: 0, outcome: 'solved' },
      { task_id: 't6', attempts: 2, faults: 2, mean: null, std: null, outcome: null },
    ]);
    const { stdout } = await site.tp(`job tasks ${run.id}`);
    expect(stdout).toMatch(/^2 +t2 +5 +0\.5 +0\.5 +1 +mixed$/m);
    expect(stdout).toContain('7 tasks: 2 solved, 2 unsolved, 2 mixed, 1 with only faults.');
  });

  test.for([
    [{ solved: true }, ['t0', 't5']],
    [{ solved: true, min_scored: 2 }, ['t0']],
    [{ unsolved: true }, ['t1', 't3']],
    [{ mixed: true, unsolved: true }, ['t1', 't2', 't3', 't4']],
    [{ unsolved: true, validation: true }, ['t0']],
    [{ solved: true, min_step: 2 }, ['t2']],
    [{ unsolved: true, max_step: 1 }, ['t2']],
    [{ train_step: 1 }, ['t0', 't2']],
    [{ mixed: true, after: 3, limit: 1 }, ['t4']],
    [{ after: 2 ** 40 }, []],
  ] as const)('is filtered by %o', async ([query, ids]) => {
    expect(await idsOf(run, query)).toEqual(ids);
  });

  test('prints and writes them in the forms that a submission reads', async () => {
    expect(await site.tp(`job tasks ${run.id} --solved --ids`)).toMatchObject({
      stdout: 't0\nt5\n',
      stderr: expect.stringContaining('1 task had one scored attempt'),
    });
    expect(await site.tp(`job tasks ${run.id} --mixed --ids --step 9`)).toMatchObject({ code: 0, stdout: '' });
    const written = async (file: string) => {
      expect(await site.json(`job tasks ${run.id} --mixed -o ${file}`)).toEqual({ file, tasks: 2 });
      return readFileSync(join(site.project, file), 'utf8');
    };
    const mixed = await site.api().runTasks(run.id, { mixed: true });
    expect(JSON.parse(await written('tasks.json'))).toEqual(mixed);
    expect(await written('tasks.jsonl')).toBe(mixed.map((task) => `${JSON.stringify(task)}\n`).join(''));
  });

  test('refuses to print an id that takes two lines', async () => {
    await run.sendEpisodes(...played(8, [1], { task_id: 'a\nb' }));
    expect((await site.tp(`job tasks ${run.id} --ids`)).stderr).toContain('would not be read back');
  });

  test('needs the access that its episodes need', async () => {
    await expect(site.api('bob').runTasks(run.id, {})).rejects.toThrow('no run');
    await site.api().share({ kind: 'run', ref: run.id, add: ['bob'], remove: [] });
    await expect(site.api('bob').runTasks(run.id, {})).rejects.toThrow('Ask them to share it');
  });
});

test("in a mix each environment has its own tasks and its own full reward, and any reward's spread is kept", async () => {
  const run = await startRun(site, 'submit --environment sums --environment graded');
  await run.sendEpisodes(
    ...played(0, [1, 1], { environment: GRADED }),
    ...played(1, [5, 5], { environment: GRADED }),
    ...played(2, [1e9, 1e9 + 1], { environment: GRADED }),
    ...played(3, [-1e308, 1e308], { environment: GRADED }),
    ...played(4, [0, 1e-200], { environment: GRADED }),
    ...played(0, [3, 3], { environment: SUMS }),
    ...played(1, [1, 1], { environment: SUMS }),
  );
  expect(await site.json(`job tasks ${run.id}`)).toMatchObject([
    { environment: SUMS, task_index: 0, outcome: 'solved', full_reward: 3 },
    { environment: SUMS, task_index: 1, outcome: 'unsolved' },
    { environment: GRADED, task_index: 0, outcome: 'unsolved', full_reward: 5 },
    { environment: GRADED, task_index: 1, outcome: 'solved' },
    { mean: 1e9 + 0.5, std: 0.5 },
    { outcome: 'mixed' },
    { outcome: 'mixed' },
  ]);
  expect(await idsOf(run, { environment: 'graded', solved: true })).toEqual(['t1']);
  expect(await site.api().runTasks(run.id, { after: 1, limit: 2 })).toMatchObject([
    { seq: 2, environment: GRADED, task_index: 0 },
    { seq: 3, environment: SUMS, task_index: 1 },
  ]);
});

test('an evaluation lists only the attempts that count, each once', async () => {
  const run = await startRun(site, 'eval --environment sums');
  await run.sendEpisodes(
    ...played(0, [null, 1], { attempt: 1 }),
    ...played(0, [0], { attempt: 2 }),
    ...played(1, [null], { attempt: 1 }),
  );
  expect(await site.api().runTasks(run.id, {})).toMatchObject([
    { attempts: 1, faults: 0, mean: 1 },
    { attempts: 1, faults: 1, mean: null },
  ]);
});

test('no task is lost or split where the pages and portions of a long run end', async () => {
  const run = await startRun(site, 'submit --environment sums');
  const all = (reward: number) => Array.from({ length: 5100 }, (_, index) => played(index, [reward])).flat();
  await run.sendEpisodes(...all(0), ...all(1));
  expect(await site.json(`job tasks ${run.id} --mixed --ids`)).toEqual(all(0).map(({ task_id }) => task_id));
});
