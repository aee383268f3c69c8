// From an endpoint's rollouts to the real TRL's steps on them.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { INSTALL_ROOT } from '../../src/installation/installation.ts';
import { TRL } from '../../src/recipes/trl/shared.ts';
import { Deployment } from '../support/deployment/deployment.ts';
import { type Files, fixture, fixturePath, jsonl } from '../support/files.ts';
import { virtualEnvironment } from '../support/machine/python.ts';
import { playDesk, type Scripts, type Turn } from '../support/trainers/teacher.ts';
import { newExperiment, pushTinyModel, python } from '../support/trainers/trainers.ts';

const site = Deployment.forSuite();
const COMMON = { model: '$TINY_DATA_DIR', max_length: 2048, per_device_train_batch_size: 4, validation: 0.2 };
let env: NodeJS.ProcessEnv;
let tiny: string;
let played: string;
let taught: string;

const weightsIn = (...folder: string[]) => readFileSync(join(...folder, 'model.safetensors'));
const valuesOf = async (runId: string, key: string) =>
  (await site.api().metrics(runId, { key, limit: 10_000 })).map(({ value }) => Number(value));

beforeAll(async () => {
  env = await virtualEnvironment(...TRL.runtime.requirements);
  site.configure({
    runtimes: { [TRL.runtimeId]: { python: env.VIRTUAL_ENV } },
    profiles: { h200: { gpus_per_node: 2, nodes: 1, emulated: true } },
    extra_env: { HF_HUB_OFFLINE: 1, OMP_NUM_THREADS: 1 },
    stop_grace: 60,
  });
  tiny = await pushTinyModel(site, env);
});

test("SFT on a teacher's tool calls makes a student that calls the tool, and is clean", async () => {
  const good: Turn[] = [{ calls: [['note', '{"text": "heads"}']] }, 'Done 1'];
  const bad: Turn[] = [{ calls: [['add', '{"a": 1, "b": 2.5}']] }, 'Lost 0'];
  const scripts: Scripts = Object.fromEntries(
    'red green yellow purple orange black white silver golden turquoise'.split(' ').map((id) => [id, [good, bad]]),
  );
  played = (await playDesk(site, scripts)).run.run_id;
  expect(await site.json(`dataset from-run ${played} lessons v1 --format sft --min-reward 1`)).toMatchObject({
    rows: 10,
  });

  const config = { ...COMMON, max_steps: 150, save_steps: 150, learning_rate: 0.003, per_device_train_batch_size: 2 };
  await newExperiment(site, 'student', 'trl/sft', { ...config, assistant_only_loss: true, eval: { max_tokens: 150 } });
  const run = await site.run('submit student --dataset tiny --dataset lessons');
  taught = run.run_id;
  const losses = await valuesOf(taught, 'loss');
  expect(losses.at(-1)).toBeLessThan(Number(losses[0]) / 10);
  expect(run.log).toContain('rows: 8 to learn from, and 2 for validation');

  const evaluation = await site.run(`eval student --run-id ${taught} --environment desk`);
  const [episode] = await site.api().episodes(evaluation.run_id, {});
  expect(episode?.steps[0]).toMatchObject({ tool_name: 'note', arguments: { text: 'heads' } });
  expect(evaluation.report).toMatchObject({ held_out: 'clean', lineage: [evaluation.run_id, taught, played] });
});

test('DPO prefers the chosen rollouts, with whole weights and then with LoRA, and exports', async () => {
  expect(await site.json(`dataset from-run ${played} pairs v1 --format dpo`)).toMatchObject({ rows: 10 });
  await newExperiment(site, 'prefers', 'trl/dpo', { ...COMMON, max_steps: 6, save_steps: 3, learning_rate: 0.001 });
  const whole = await site.run('submit prefers --dataset tiny --dataset pairs');
  expect(weightsIn(whole.out_dir, 'checkpoint-6')).not.toEqual(weightsIn(tiny));
  expect(await valuesOf(whole.run_id, 'validation/rewards/accuracies')).toEqual([1, 1]);

  const adapted = await site.run(
    `submit prefers --dataset pairs --init-from ${taught} --set lora={r:\t4} --then export`,
  );
  const exported = (await site.api().run(adapted.follow_up_run_ids[0] ?? '')).out_dir;
  expect(weightsIn(exported, 'model')).not.toEqual(weightsIn(adapted.out_dir, 'base'));
  const merged = await site.run(`submit prefers --dataset pairs --init-from ${adapted.run_id} --profile h200:2`);

  for (const { run_id } of [whole, adapted, merged]) {
    const losses = await valuesOf(run_id, 'loss');
    // The loss is ln 2 exactly when the reference is the model that the run started from.
    expect(losses[0]).toBeCloseTo(Math.LN2, 3);
    expect(losses.at(-1)).toBeLessThan(Math.LN2 - 0.02);
  }
});

test('KTO learns from labels, holds back whole tasks, and resumes against the same reference', async () => {
  expect(await site.json(`dataset from-run ${played} labels v1 --format kto`)).toMatchObject({
    rows: 20,
    desirable: 10,
  });
  await newExperiment(site, 'labelled', 'trl/kto', {
    ...COMMON,
    max_steps: 100_000,
    save_steps: 4,
    learning_rate: 0.001,
  });
  const id = await site.start('submit labelled --dataset tiny --dataset labels');
  await expect.poll(async () => (await valuesOf(id, 'loss')).length, { timeout: 400_000 }).toBeGreaterThan(12);
  await site.json(`job stop ${id}`);
  const { out_dir, log } = await site.ended(id);
  expect(log).toContain('rows: 16 to learn from, and 4 for validation');
  const losses = await valuesOf(id, 'loss');
  expect(losses[0]).toBeCloseTo(0.5, 3);
  expect((await valuesOf(id, 'validation/loss')).at(-1)).toBeLessThan(0.4);
  expect(weightsIn(out_dir, `checkpoint-${losses.length}`)).not.toEqual(weightsIn(tiny));

  const resumed = await site.start(`job resume ${id}`);
  const first = async () => (await site.api().metrics(resumed, { key: 'loss' }))[0];
  await expect.poll(async () => (await first())?.step, { timeout: 400_000 }).toBe(losses.length + 1);
  expect((await first())?.value).toBeLessThan(0.45);
  await site.json(`job stop ${resumed}`);
});

test('a trainer is given exactly what the rows hold, and says what it cannot take', async () => {
  const prompt = [{ role: 'user', content: '2024-01-01' }];
  const calling = (given: string) =>
    `[{"role": "assistant", "content": "", "tool_calls": [{"type": "function", "function": {"name": "f", "arguments": ${given}}}]}]`;
  const given = ['{"a": 1}', '{"a": "1", "b": [0.12345678901234568, null], "c": 123456789012345678901234567890}'];
  // The last row lies beyond what `datasets` takes its schema from.
  const padding = 'x'.repeat(11 * 2 ** 20);
  const rows = (columns: (chat: string) => string) => ({
    'train.jsonl': given
      .map((one, index) => `{${columns(calling(one))}, "notes": "${index ? '' : padding}"}\n`)
      .join(''),
  });
  const chats = rows((chat) => `"messages": [${JSON.stringify(prompt[0])}, ${chat.slice(1)}`);
  const pairs = rows((chat) => `"prompt": ${JSON.stringify(prompt)}, "chosen": ${chat}, "rejected": ${calling('{}')}`);
  const saved = join(site.folder({}), 'saved');
  await python(
    env,
    '-c',
    'import datasets, sys; datasets.DatasetDict(train=datasets.Dataset.from_dict({"text": ["Saved."]})).save_to_disk(sys.argv[1])',
    saved,
  );
  const plain = join(
    site.folder({ 'plain.jinja': '{% for one in messages %}{{ one.content }}{% endfor %}' }),
    'plain.jinja',
  );
  const reply = (content: string, more = {}) => [{ role: 'assistant', content, ...more }];
  const pair = { prompt, chosen: reply('a'), rejected: reply('b') };
  const late = [...Array(1000).fill(pair), { ...pair, rejected: JSON.parse(calling('{}')) }];
  const texts = ['~', '~~'].map((chosen) => ({ prompt: '~', chosen, rejected: '^' }));
  const cases: [string, Files | string, object?][] = [
    ['sft', chats],
    ['dpo', pairs],
    ['kto', pairs],
    ['sft', saved],
    ['dpo', { 'rows.parquet': readFileSync(fixturePath('parquet/pairs.parquet')) }],
    ['sft', { 'rows.jsonl': jsonl([{ messages: [...prompt, ...reply('a', { reasoning_content: 'Hm.' })] }]) }],
    ['sft', { 'rows.jsonl': jsonl([...'abcdefgh'].map((text) => ({ text }))) }, { validation: 0.5 }],
    // With the end of its text, the first pair has three tokens.
    ['dpo', { 'rows.jsonl': jsonl(texts) }, { max_length: 3 }],
    ['dpo', { 'rows.jsonl': jsonl(late) }, { chat_template: plain }],
    ['sft', chats, { chat_template: plain }],
    ['dpo', pairs, { max_length: 4 }],
    ['sft', { 'rows.jsonl': jsonl([{ episode_id: 'e', prompt: 'a', text: 'b', steps: [] }]) }],
  ];
  const folders = cases.map(([, files], index) => [
    `ROWS_${index}`,
    typeof files === 'string' ? files : site.folder(files),
  ]);
  const runs = cases.map(([method, , more], index) => [
    method,
    { model: tiny, data_variables: [`ROWS_${index}`], ...more },
  ]);
  const job = {
    PYTHONPATH: join(INSTALL_ROOT, 'python'),
    TUNEPLANE_OUT_DIR: site.folder({}),
    HF_HOME: site.folder({}),
  };
  const printed = await python(
    { ...env, ...job, ...Object.fromEntries(folders) },
    '-c',
    fixture('trainers/rows_learnt.py'),
    JSON.stringify(runs),
  );
  const [sft, dpo, kto, arrow, parquet, , plainText, , ...refused] = (printed.match(/(?<=^learnt ).*/gm) ?? []).map(
    (line) => JSON.parse(line),
  );

  for (const learnt of [sft, dpo, kto]) {
    const text = learnt.rows.flatMap(Object.values).join('\n');
    for (const one of given) expect(text).toContain(`{"name": "f", "arguments": ${one}}\n`);
    expect(text).toContain('user\n2024-01-01<|im_end|>');
  }
  expect(kto.rows).toHaveLength(4);
  expect(plainText.rows).toHaveLength(4);
  expect(arrow.rows).toEqual([{ input_ids: 'Saved.<|im_end|>' }]);
  expect(parquet.rows[0].rejected_ids).toContain('Go away.');
  expect(printed).toContain('warning: the rows have reasoning_content');
  expect(printed).toContain('of 2 rows, 1 are cut short and 0 are dropped, as max_length is 3 tokens');
  expect(refused.map(({ refusal }) => refusal)).toEqual([
    expect.stringContaining('leaves them out'),
    expect.stringContaining('leaves them out'),
    expect.stringContaining('max_length is 4 tokens'),
    expect.stringContaining('tp dataset from-run --format sft'),
  ]);
});
