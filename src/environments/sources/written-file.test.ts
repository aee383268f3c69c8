import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folderOf } from '../../../test/support/files.ts';
import { writtenFile } from './written-file.ts';

test('only a plain file is taken from confined code', () => {
  const dir = folderOf({ 'train.jsonl': '' });
  symlinkSync(join(dir, 'train.jsonl'), join(dir, 'eval.jsonl'));
  expect(writtenFile(dir, 'train.jsonl')).toBe(join(dir, 'train.jsonl'));
  for (const name of ['eval.jsonl', 'result.json']) expect(() => writtenFile(dir, name)).toThrow(name);
});
