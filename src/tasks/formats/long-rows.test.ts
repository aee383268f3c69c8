import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folderOf, jsonl } from '../../../test/support/files.ts';
import { MAX_JSON_DEPTH, MIB } from '../../contract/limits.ts';
import { INSTALL_ROOT } from '../../installation/installation.ts';
import { readTasks } from '../read-tasks.ts';

async function promptLengths(name: string, content: string | Buffer): Promise<number[]> {
  const lengths: number[] = [];
  for await (const { task } of readTasks(join(folderOf({ [name]: content }), name), name, {}))
    lengths.push(task.prompt.length);
  return lengths;
}
const parquet = (name: string) => readFileSync(join(INSTALL_ROOT, 'test/fixtures/parquet', `${name}.parquet`));
const nested = (depth: number) => '['.repeat(depth) + ']'.repeat(depth);

test('a prompt of a million tokens is read, as is a row at the limit of nesting', async () => {
  const rows = `${jsonl([{ prompt: 'one\n'.repeat(MIB) }])}{"prompt":"a","tree":${nested(MAX_JSON_DEPTH - 1)}}`;
  expect(await promptLengths('a.jsonl', rows)).toEqual([4 * MIB, 1]);
});

test("a table's long rows do not add up to one that is too long", async () => {
  const rows = ['a', 'b', 'c'].map((letter) => `${letter.repeat(6 * MIB)}\n`);
  expect(await promptLengths('a.csv', `prompt\n${rows.join('')}`)).toEqual([6 * MIB, 6 * MIB, 6 * MIB]);
});

test.each([
  ['a.parquet', parquet('many-values'), 'a row group of over 100,000,000 values'],
  ['a.parquet', parquet('long-row'), 'a.parquet:2: this row has over 16,777,216 characters'],
  ['a.json', `[\n{"prompt":"a","tree":${nested(MAX_JSON_DEPTH)}}]`, 'a.json:2: this row is nested over 512 levels'],
  ['a.csv', `prompt\n"[{""role"":${nested(9000)}}]"`, 'a.csv:2: this row is nested over 512 levels'],
])('a small %s that stands for too much is refused (%#)', async (name, content, message) => {
  await expect(promptLengths(name, content)).rejects.toThrow(message);
});
