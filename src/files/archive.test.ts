import { linkSync, readdirSync, readFileSync, statSync, symlinkSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { create } from 'tar';
import { expect, test } from 'vitest';
import { folderOf } from '../../test/support/files.ts';
import { packFiles, unpackArchive } from './archive.ts';
import { digestOfStream, saveStream } from './digest.ts';

test('the same files pack to the same bytes, and come back as plain files with their executable bit', async () => {
  const dir = folderOf({ 'a/run.sh': '#!/bin/sh', '@b': 'é' });
  linkSync(join(dir, '@b'), join(dir, 'hard'));
  symlinkSync('@b', join(dir, 'soft'));
  const paths = ['a/run.sh', '@b', 'hard', 'soft'];
  const digest = await saveStream(packFiles(dir, paths), join(dir, 'archive'));
  utimesSync(join(dir, '@b'), 5, 5);
  expect(await digestOfStream(packFiles(dir, paths.toReversed()))).toBe(digest);

  await unpackArchive(join(dir, 'archive'), join(dir, 'out'));
  expect(paths.slice(1).map((path) => readFileSync(join(dir, 'out', path), 'utf8'))).toEqual(['é', 'é', 'é']);
  expect(statSync(join(dir, 'out/a/run.sh')).mode & 0o100).toBeTruthy();
});

test.each([
  ['a path that climbs out', '../outside', 'not a plain file'],
  ['a link', 'link', 'not a plain file'],
  ['more than the limit', 'big', 'unpacks to more than 1 KiB'],
])('an archive with %s is refused', async (_, entry, message) => {
  const dir = folderOf({ outside: 'x', 'in/big': Buffer.alloc(2000) });
  symlinkSync('../outside', join(dir, 'in/link'));
  await create({ cwd: join(dir, 'in'), file: join(dir, 'archive'), gzip: true, preservePaths: true }, [entry]);
  await expect(unpackArchive(join(dir, 'archive'), join(dir, 'a/out'), 1024)).rejects.toThrow(message);
  expect(readdirSync(join(dir, 'a'), { recursive: true })).toEqual(['out']);
});

test('what is no archive is refused', async () => {
  const dir = folderOf({ archive: 'x'.repeat(2000) });
  await expect(unpackArchive(join(dir, 'archive'), join(dir, 'out'))).rejects.toThrow('cannot be unpacked');
});
