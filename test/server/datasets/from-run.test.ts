import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { unpackArchive } from '../../../src/archives/archive.ts';
import type { EpisodeFilters, FromRunRequest } from '../../../src/contract/api/registry.ts';
import type { EpisodeRecord } from '../../../src/contract/episode.ts';
import { MIB } from '../../../src/contract/limits.ts';
import { archivePath } from '../../../src/server/archives/paths.ts';
import { Deployment } from '../../support/deployment/deployment.ts';
import { submissionOf } from '../../support/deployment/submission.ts';
import { type LiveRun, liveRun, replying, startRun } from '../../support/episodes/live-run.ts';
import { fixture, folderOf, writeFiles } from '../../support/files.ts';
import { playDesk, promptOf, type Turn } from '../../support/trainers/teacher.ts';

const site = Deployment.forSuite({ fault_action: 'warn' });
const NONE = { validation: 0, faulted: 0, abandoned: 0, cut_off: 0, too_large: 0, empty: 0, malformed: 0, unpaired: 0 };
const idle = site.experiment('true');
let made = 0;

function make(runId: string, request: Partial<FromRunRequest>, filters: EpisodeFilters = {}, user?: string) {
  const defaults = {
    name: 'rows',
    version: `v${++made}`,
    format: 'sft',
    keep_cut_off: false,
    system_prompt: true,
  } as const;
  return site.api(user).datasetFromRun(runId, filters, { ...defaults, ...request });
}

/** The file that a job would be given. */
async function textOf({ ref }: { ref: string }): Promise<string> {
  const { spec } = await site.api().preview({ ...(await submissionOf(site, idle)), datasets: [ref] });
  const dir = folderOf();
  await unpackArchive(archivePath(site.home, Object(spec).datasets[0].archive_digest), dir);
  return readFileSync(join(dir, 'train.jsonl'), 'utf8');
}

const rowsIn = (text: string) => text.match(/.+/g)?.map((line) => JSON.parse(line)) ?? [];
const rowsOf = async (dataset: { ref: string }) => rowsIn(await textOf(dataset));
const said = (content: string) => [{ role: 'assistant', content }];

beforeAll(async () => {
  await site.pushEnvironment();
  await site.addUsers('bob');
});

test("a teacher's rollouts become the chats that it was shown, and its student is clean", async () => {
  const both: Turn = {
    text: 'Both at once.',
    thought: { reasoning_content: 'Add first.' },
    calls: [
      ['add', '{"a": 1, "b": 2}'],
      ['note', '{"text": "12"}'],
    ],
  };
  const { run, requests } = await playDesk(
    site,
    {
      tools: [[both, 'Which day?', { text: 'Done 1', thought: { reasoning: 'Enough.' }, calls: [] }], ['No 0']],
      broken: [['crash'], [{ calls: [['note', '{"text": ']] }, 'Done 1']],
      long: [[{ cut: 'And then 1' }], ['Short 0']],
    },
    ['--system-prompt', 'Be brief.'],
  );
  const dataset = await site.json(`dataset from-run ${run.run_id} lessons v1 --format sft --min-reward 1`);
  expect(dataset).toMatchObject({
    ref: 'admin/lessons@v1',
    rows: 1,
    episodes: 3,
    produced_by: run.run_id,
    warnings: [],
  });
  expect(dataset.left_out).toEqual({ ...NONE, malformed: 1, cut_off: 1 });

  const text = await textOf(dataset);
  expect(text).not.toContain('SECRET');
  expect(text).toContain('"reward":1.0}');
  const call = (name: string, given: object) => ({
    id: `call-${name}`,
    type: 'function',
    function: { name, arguments: given },
  });
  const prompt = [
    { role: 'system', content: 'Be brief.' },
    { role: 'user', content: promptOf('tools') },
  ];
  const answers = [
    { role: 'tool', tool_call_id: 'call-add', name: 'add', content: '{"sum": 3.0}' },
    { role: 'tool', tool_call_id: 'call-note', name: 'note', content: '12' },
    ...said('Which day?'),
    { role: 'user', content: '2024-01-01' },
  ];
  const tool_calls = [call('add', { a: 1, b: 2 }), call('note', { text: '12' })];
  const completion = [
    { role: 'assistant', reasoning_content: 'Add first.', content: 'Both at once.', tool_calls },
    ...answers,
    { role: 'assistant', reasoning_content: 'Enough.', content: 'Done 1' },
  ];
  const { messages: shown, tools } = requests.find(({ messages }) => messages.length === 7);
  expect([shown.slice(0, 2), shown.slice(3), tools.length]).toEqual([prompt, answers, 2]);
  const task = { tools, environment: 'admin/desk@1.0.0', task_id: 'tools' };
  expect(rowsIn(text)).toEqual([
    { messages: [...prompt, ...completion], ...task, episode_id: expect.any(String), reward: 1 },
  ]);

  // A verifier is given the steps and the text.
  const [played] = await site.api().episodes(run.run_id, { task_id: 'tools', min_reward: 1 });
  expect(JSON.stringify([played?.steps, played?.text])).not.toMatch(/Add first|Enough/);
  expect(played?.reasoning).toEqual({ 0: 'Add first.', 3: 'Enough.' });
  expect(played).not.toHaveProperty('displays');

  const pairs = await make(run.run_id, { format: 'dpo', system_prompt: false });
  expect(pairs.left_out).toEqual({ ...NONE, faulted: 1, malformed: 1, cut_off: 1, unpaired: 1 });
  expect(await rowsOf(pairs)).toMatchObject([
    { prompt: prompt.slice(1), chosen: completion, rejected: said('No 0'), ...task },
  ]);

  // The second environment holds out a task that the teacher was given, and that no row has.
  await site.pushEnvironment(
    { name: 'exam', tasks: { eval: 'eval.jsonl' } },
    { 'eval.jsonl': JSON.stringify({ prompt: promptOf('long'), answer: 1 }) },
  );
  const config = { model: 'small-student', train: 'true', eval: 'node play.mjs 1' };
  const student = site.experiment(config, { 'play.mjs': fixture('jobs/play.mjs') });
  const { run_id: trained } = await site.run(`submit ${student} --dataset lessons`);
  const [clean, leaked] = await Promise.all(
    ['sums', 'exam'].map((name) => site.run(`eval ${student} --run-id ${trained} --environment ${name}`)),
  );
  expect(clean?.report).toMatchObject({
    held_out: 'clean',
    held_out_reason: expect.stringContaining('rollouts of big-teacher'),
    base_model: 'small-student',
    lineage: [clean?.run_id, trained, run.run_id],
    unscanned: [{ source: `the rollouts of ${run.run_id}`, path: 'big-teacher' }],
    unscanned_count: 1,
  });
  expect(leaked?.report?.contamination?.sources).toMatchObject([
    { run_id: run.run_id, source: 'the train split of admin/desk@1.0.0' },
  ]);

  const rescored = await site.start(`job rescore ${clean?.run_id}`);
  await expect(make(String(clean?.run_id), {})).rejects.toThrow('is an evaluation');
  await expect(make(rescored, {})).rejects.toThrow('rescored an evaluation');
  await expect(make(trained, {})).rejects.toThrow('it had no environment');
});

describe('of stored episodes', () => {
  const reply = (task_index: number, text: string, reward: number, more: Partial<EpisodeRecord> = {}) => ({
    ...replying(text),
    task_index,
    task_id: `task-${task_index}`,
    prompt: `Question ${task_index}`,
    reward,
    ...more,
  });
  const opening = [{ role: 'user', content: 'Another board' }];
  const large = 'x'.repeat(3 * MIB);
  let run: LiveRun;

  beforeAll(async () => {
    const job =
      'echo ready; until [ -e "$TUNEPLANE_OUT_DIR/go" ]; do sleep 0.1; done; echo a > "$TUNEPLANE_DATASET_OUT_DIR/a"';
    run = await liveRun(
      site,
      await site.start(`submit ${site.experiment(job)} --environment sums --output-dataset own`),
    );
    await run.sendEpisodes(
      reply(0, 'fair', 0.5),
      reply(1, `${large} good`, 1),
      reply(0, 'best', 1, { train_step: 2 }),
      reply(0, 'elsewhere', 0, { opening }),
      reply(1, `${large} bad`, 0),
      reply(0, 'worst \ud83d', 0),
      reply(0, 'measured', 1, { validation: true }),
      reply(0, 'left', 0, { status: 'abandoned', reward: null }),
      reply(0, '', 1, { truncated: true, steps: [], prompt: undefined }),
      reply(0, '', 0, { steps: [] }),
      reply(2, 'same', 1),
      reply(2, 'same', 0),
      reply(3, '', 1, { steps: [{ type: 'call_tool', tool_name: 'submit', arguments: {}, result: 'It was 7111.' }] }),
    );
  });
  const unusable = { ...NONE, validation: 1, abandoned: 1, too_large: 1, empty: 1 };

  test('a pair has one task and one opening, and unlike rewards and replies', async () => {
    const pairs = await make(run.id, { format: 'dpo' });
    expect(pairs).toMatchObject({ rows: 2, episodes: 13, left_out: { ...unusable, unpaired: 5 } });
    expect(await rowsOf(pairs)).toMatchObject([
      {
        prompt: [{ content: 'Question 0' }],
        chosen: said('best'),
        rejected: said('worst \uFFFD'),
        chosen_reward: 1,
        rejected_reward: 0,
      },
      { environment: 'admin/sums@1.0.0', chosen: said(`${large} good`), rejected: said(`${large} bad`) },
    ]);
  });

  test('labels follow a threshold, which is guessed only between two rewards', async () => {
    await expect(make(run.id, { format: 'kto' })).rejects.toThrow(/more than two values.*--threshold/);
    const labelled = await make(run.id, { format: 'kto', threshold: 0.5 }, { task_index: 0 });
    const labels = (await rowsOf(labelled)).map(({ prompt, label }) => [prompt[0].content, label]);
    expect(labels).toEqual([
      ['Question 0', true],
      ['Question 0', true],
      ['Another board', false],
      ['Question 0', false],
    ]);
    expect(await make(run.id, { format: 'kto' }, { task_id: 'task-2' })).toMatchObject({
      threshold: 1,
      desirable: 1,
      rows: 2,
    });
  });

  test("a row ends with the policy's last turn, and what may surprise is a warning", async () => {
    const old = await make(run.id, {}, { task_index: 3 });
    expect(await textOf(old)).not.toContain('7111');
    expect(old.warnings).toEqual([
      expect.stringContaining('is running'),
      expect.stringContaining('no "tools" column'),
      expect.stringContaining('1 of the rows may be cut off'),
    ]);
    const first = await make(run.id, { limit: 2 }, { task_index: 0 });
    expect([first.rows, first.warnings[1]]).toEqual([2, expect.stringContaining('rewards from 0.5 to 1')]);
  });

  test('no rows is a refusal that says why, and publishes nothing', async () => {
    const refusal = await site.refusal(`dataset from-run ${run.id} nothing v1 --format sft --validation`);
    expect(refusal.message).toContain('1 played for validation');
    await expect(make(run.id, { name: 'nothing' }, { train_step: 9 })).rejects.toThrow('No episode matches');
    await expect(make(run.id, { name: 'nothing', format: 'dpo' }, { min_reward: 1 })).rejects.toThrow(
      'two rewards on one task',
    );
    await expect(site.api().artifact('dataset', 'nothing')).rejects.toThrow('There is no dataset');
  });

  test('another user needs the run and its environment, and owns what they make', async () => {
    const byBob = () => make(run.id, {}, { train_step: 2 }, 'bob');
    await expect(byBob()).rejects.toMatchObject({ code: 'not_found' });
    await site.api().share({ kind: 'run', ref: run.id, add: ['bob'], remove: [] });
    await expect(byBob()).rejects.toMatchObject({ code: 'forbidden' });
    await site.api().share({ kind: 'environment', ref: 'sums', add: ['bob'], remove: [] });
    expect(await byBob()).toMatchObject({ owner: 'bob', rows: 1 });
  });

  test("a version never changes, and is not the run's own output", async () => {
    const again = (filters: EpisodeFilters) => make(run.id, { name: 'own', version: 'v1' }, filters);
    expect((await again({ train_step: 2 })).created).toBe(true);
    expect((await again({ train_step: 2 })).created).toBe(false);
    await expect(again({ task_index: 2 })).rejects.toMatchObject({ code: 'version_exists' });
    const { output_dataset, out_dir } = await run.status();
    expect(output_dataset).toBeNull();
    writeFiles(out_dir, { go: '' });
    expect(await site.ended(run.id)).toMatchObject({ state: 'succeeded', output_dataset: 'admin/own@v2' });
  });
});

test('what a row cannot show truly is left out, or warned of', async () => {
  await site.pushEnvironment(
    { name: 'kit', tools: 'plugin/desk.py:Desk' },
    { 'plugin/desk.py': fixture('plugins/desk.py') },
  );
  const run = await startRun(site, 'submit --environment kit');
  const played = { ...replying('1'), prompt: 'Go', finish: { finish_reason: 'stop' } };
  const tools = [{ name: 'add', description: '', input_schema: {} }];
  await run.sendEpisodes(
    played,
    { ...played, tools: [] },
    { ...played, tools, tools_changed: true },
    { ...played, tools, abridged: true },
    { ...played, tools, finish: { finish_reason: 'unsent_calls' } },
  );
  const dataset = await make(run.id, {});
  expect(dataset.left_out).toEqual({ ...NONE, too_large: 1, malformed: 1 });
  expect(dataset.warnings.slice(1)).toEqual([
    expect.stringContaining('1 of the rows are of an environment with tools'),
    expect.stringContaining('1 of the rows were offered different tools'),
  ]);
  expect((await rowsOf(dataset)).map((row) => row.tools?.length)).toEqual([undefined, undefined, 1]);
});

test("a teacher is named by its base model, and a job's own output dataset has none", async () => {
  const write = 'echo a > "$TUNEPLANE_DATASET_OUT_DIR/a"';
  const { run_id: big } = await site.run(`submit ${site.experiment({ model: 'big', train: 'true' })}`);
  const files = { 'play.mjs': fixture('jobs/play.mjs') };
  const player = site.experiment({ train: `node play.mjs 1` }, files);
  const [named, unnamed] = await Promise.all([
    site.run(`submit ${player} --environment sums --init-from ${big}`),
    site.run(`submit ${player} --environment sums`),
  ]);
  const other = site.experiment({ model: 'other', train: `node play.mjs 1 && ${write}` }, files);
  const [, ...made] = await Promise.all([
    site.run(`submit ${other} --environment sums --output-dataset written`),
    make(named.run_id, { name: 'of-named' }),
    make(unnamed.run_id, { name: 'of-unnamed' }),
  ]);
  const student = site.experiment({ model: 'small', train: 'true', eval: 'node play.mjs 1' }, files);
  const datasets = [...made.map(({ ref }) => ref), 'written'].map((ref) => `--dataset ${ref}`).join(' ');
  const { run_id } = await site.run(`submit ${student} ${datasets}`);
  const { report } = await site.run(`eval ${student} --run-id ${run_id} --environment sums`);
  expect(report?.held_out).toBe('clean');
  expect(report?.unscanned.map(({ path }) => path)).toEqual(['big', 'an unnamed model']);
});

test("in a mix, a task's rivals are of its own environment, on however many pages", async () => {
  await site.pushEnvironment({ name: 'twin' });
  const run = await startRun(site, 'submit --environment sums --environment twin');
  const episodes = [0, 1].flatMap((reward) =>
    ['sums', 'twin'].flatMap((name) =>
      Array.from({ length: 301 }, (_, task_index) => ({
        ...replying(`${name} ${task_index} ${reward}`),
        environment: `admin/${name}@1.0.0`,
        task_index,
        prompt: 'Same',
        reward: name === 'twin' && task_index % 2 ? 0.5 : reward,
      })),
    ),
  );
  await run.sendEpisodes(...episodes);
  const pairs = await rowsOf(await make(run.id, { format: 'dpo' }));
  expect(pairs).toHaveLength(301 + 151);
  for (const { chosen, rejected } of pairs) expect(chosen[0].content.replace(/1$/, '0')).toBe(rejected[0].content);
  expect((await make(run.id, {})).rows).toBe(1204);
  expect((await make(run.id, { format: 'dpo' }, { environment: 'twin' })).rows).toBe(151);
});
