import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folderOf } from '../../test/support/files.ts';
import { readSpool, SpoolWriter } from './spool.ts';

test('a record that was cut short is not read early, and does not spoil the next', async () => {
  const path = join(folderOf({ spool: '"é"\n"cut' }), 'spool');
  expect(await readSpool(path, 0)).toEqual({ lines: ['"é"'], end: 5 });
  expect(await readSpool(path, 5)).toEqual({ lines: [], end: 5 });
  new SpoolWriter(path).append('"next"');
  expect((await readSpool(path, 5)).lines).toEqual(['"cut', '"next"']);
});

test('a record longer than a batch is read whole', async () => {
  const long = 'x'.repeat(3_000_000);
  expect((await readSpool(join(folderOf({ spool: `${long}\n` }), 'spool'), 0)).lines).toEqual([long]);
});
