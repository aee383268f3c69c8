import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { tableFromArrays, tableToIPC } from '@uwdata/flechette';
import { beforeAll, expect, test } from 'vitest';
import { packFiles } from '../../../src/archives/archive.ts';
import type { SubmissionInput } from '../../../src/contract/api/submission.ts';
import { digestOfFiles } from '../../../src/files/digest.ts';
import { TRL } from '../../../src/recipes/trl/shared.ts';
import { Deployment } from '../../support/deployment/deployment.ts';
import { submissionOf } from '../../support/deployment/submission.ts';
import { type Files, fixturePath, jsonl } from '../../support/files.ts';

// A container profile lets a method pass admission with no framework installed. A preview contacts no cluster.
const pods = { executor: 'kubernetes', image: 'base:1', series: 'h200', gpus_per_node: 8 };
const site = Deployment.forSuite({
  profiles: { pods, odd: { ...pods, overrides: ['dataset_text_field=body'] } },
  runtimes: { [TRL.runtimeId]: { image: 'runtime:1' } },
  public_url: 'http://127.0.0.1:9',
});
const submissions: Record<string, SubmissionInput> = {};
let pushed = 0;

const chat = [{ role: 'user', content: 'Hi' }];
const one = (row: object) => ({ 'rows.jsonl': jsonl([row]) });
const arrow = (columns: Record<string, string[]>) => tableToIPC(tableFromArrays(columns), { format: 'stream' }) ?? '';
const PAIRS = { 'rows.parquet': readFileSync(fixturePath('parquet/pairs.parquet')) };
const SAVED = { 'train/data-00000-of-00001.arrow': arrow({ text: ['a'] }), 'train/state.json': '{"_split": null}' };

async function push(files: Files, name = `rows-${++pushed}`): Promise<string> {
  const [dir, paths] = [site.folder(files), Object.keys(files)];
  const query = { name, version: 'v1', digest: await digestOfFiles(dir, paths) };
  return (await site.api().push('dataset', query, packFiles(dir, paths))).ref;
}

function admit(method: string, datasets: string[], set: string[] = [], profile = 'pods:8') {
  return site.api().preview({ ...Object(submissions[method]), datasets, set, profiles: [profile] });
}

beforeAll(async () => {
  await site.pushEnvironment();
  for (const method of ['sft', 'dpo', 'kto']) {
    await site.json(`new ${method} --method trl/${method}`);
    submissions[method] = await submissionOf(site, method);
  }
});

test.for<[string, string, Files, string?]>([
  ['sft', 'chats', one({ messages: chat, tools: [] })],
  ['sft', 'ShareGPT chats', one({ conversations: [{ from: 'human', value: 'Hi' }] })],
  ['sft', 'token ids', one({ input_ids: [1, 2], prompt: 'a' })],
  ['sft', 'a named column', one({ body: 'a' }), 'dataset_text_field=body'],
  ['sft', 'a JSON list of texts', { 'rows.json': '[\n "a",\n "b"\n]' }],
  ['sft', 'JSON by columns', { 'rows.json': '{\n "prompt": ["a"],\n "completion": ["b"]\n}' }],
  [
    'sft',
    'gzip beside an empty file',
    { 'a.jsonl.gz': gzipSync('\uFEFF\r\n{"text": "a"}\r\n'), 'b.jsonl': '', README: 'Hi' },
  ],
  ['sft', 'a saved Arrow dataset', SAVED],
  [
    'sft',
    'chosen files',
    { 'a/train-1.jsonl': '{"text": "a"}', 'test.csv': 'x\n1' },
    'data_files=**/train-[0-9].json?',
  ],
  ['dpo', 'pairs', one({ prompt: chat, chosen: chat, rejected: chat })],
  ['dpo', 'pairs with no prompt', PAIRS],
  ['kto', 'labels', { 'rows.csv': '\uFEFFprompt,completion,label\r\n"a,\nb",c,True\r\n' }],
  ['kto', 'pairs', one({ prompt: 'a', chosen: 'b', rejected: 'c' })],
])('trl/%s admits %s', async ([method, , files, set]) => {
  const { spec } = await admit(method, [await push(files)], set ? [set] : []);
  expect(spec.command).toContain(`tuneplane._methods.trl_${method}`);
});

test.for<[string, string, Files, string?]>([
  [
    'sft',
    'tp dataset from-run <run> <name> <version> --format sft',
    one({ episode_id: 'e', prompt: 'a', text: 'b', steps: [] }),
  ],
  ['sft', 'has the columns "chosen", "rejected". trl/sft needs', PAIRS],
  ['sft', 'or "body"', one({ text: 'a' }), 'dataset_text_field=body'],
  ['sft', 'Remove or rename "prompt"', one({ prompt: 'a', messages: chat })],
  ['sft', '"messages" holds text', { 'rows.csv': 'messages\n"[]"' }],
  ['sft', 'these rows are for trl/dpo', one({ prompt: 'a', chosen: 'b', rejected: 'c' })],
  ['sft', 'b.jsonl in admin/', { 'a.jsonl': '{"text": "a"}', 'b.jsonl': '{"body": "a"}' }],
  ['sft', 'several formats, such as a.jsonl, b.csv', { 'a.jsonl': '{"text": "a"}', 'b.csv': 'text\na' }],
  ['sft', 'matches no rows', { 'a/train.jsonl': '{"text": "a"}' }, 'data_files=train*'],
  ['sft', 'ends in .jsonl, .json', { 'rows.txt': 'a' }],
  ['sft', 'has no rows', { 'rows.jsonl': '\n' }],
  ['sft', 'is not UTF-8', { 'rows.jsonl': Buffer.from('\uFEFF{"text": "a"}', 'utf16le') }],
  ['sft', 'may not be meant for training', { ...SAVED, 'test/data-00000-of-00001.arrow': arrow({ text: ['b'] }) }],
  ['dpo', 'has the column "text". trl/dpo needs', SAVED],
  ['dpo', '"prompt" holds text and "chosen" a list', one({ prompt: 'a', chosen: chat, rejected: chat })],
  ['kto', 'needs commas', { 'rows.csv': 'prompt;completion;label\na;b;true' }],
  ['kto', 'these rows are for trl/sft', one({ prompt: 'a', completion: 'b' })],
  ['kto', '"label" holds text', one({ prompt: 'a', completion: 'b', label: 'false' })],
])('trl/%s refuses with: %s', async ([method, words, files, set]) => {
  await expect(admit(method, [await push(files)], set ? [set] : [])).rejects.toThrow(words);
});

test("the model's own dataset holds no rows, and a profile may choose the column", async () => {
  const [model, rows] = [await push({ 'config.json': '{"a": 1}' }, 'my-base'), await push(one({ body: 'a' }), 'base')];
  const { spec } = await admit('sft', [model, rows], ['model=$MY_BASE_DATA_DIR'], 'odd:8');
  expect(String(spec.command)).toContain('"data_variables":["BASE_DATA_DIR"]');
  await expect(admit('sft', [model, rows], ['model=$MY_BASE_DATA_DIR'])).rejects.toThrow('rows.jsonl in admin/base@v1');
});

test('a dataset whose columns were not noted at its push, as by 0.2.0, is looked into', async () => {
  const ref = await push(one({ old: 'a' }));
  for (const name of readdirSync(site.home.prints))
    if (name.endsWith('-columns')) rmSync(join(site.home.prints, name), { recursive: true });
  const refusal = await site.refusal(`submit sft --dataset ${ref} --profile pods:8`);
  expect(refusal.message).toContain('has the column "old"');
});
