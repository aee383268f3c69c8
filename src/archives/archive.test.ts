import { linkSync, readdirSync, readFileSync, statSync, symlinkSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { BAD_ARCHIVES, tarOf } from '../../test/support/archives.ts';
import { folderOf } from '../../test/support/files.ts';
import { ANY_RATIO_UP_TO_BYTES, MIB } from '../contract/limits.ts';
import { digestOfStream, saveStream } from '../files/digest.ts';
import { packFiles, unpackArchive, unpackStoredArchive } from './archive.ts';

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

test.each(Object.entries(BAD_ARCHIVES))('an archive with %s is refused, and leaves nothing', async (_, bad) => {
  const dir = folderOf({ outside: 'kept' });
  writeFileSync(join(dir, 'archive'), bad.make(join(dir, 'outside')));
  await expect(unpackArchive(join(dir, 'archive'), join(dir, 'out'))).rejects.toThrow(bad.message);
  expect(readdirSync(dir).sort()).toEqual(['archive', 'outside']);
  expect(readFileSync(join(dir, 'outside'), 'utf8')).toBe('kept');
});

test.each([
  [{ maxBytes: 1024 }, ['a', 'b'], 'unpacks to more than 1 KiB'],
  [{ maxEntries: 2 }, ['a', 'b', 'c'], 'more than 2 files'],
  [{ maxEntries: 2 }, ['a/a/a/a/a/a/x', 'b/b/b/b/b/x'], 'more than 10 folders'],
])('an archive past %j is refused', async (limits, paths, message) => {
  const dir = folderOf({ archive: tarOf(paths.map((path) => ({ path, content: Buffer.alloc(600) }))) });
  await expect(unpackArchive(join(dir, 'archive'), join(dir, 'out'), limits)).rejects.toThrow(message);
});

test('rows that are all alike pass at the best compression, and zeros pass as we pack them', async () => {
  const size = ANY_RATIO_UP_TO_BYTES + MIB;
  const rows = Buffer.alloc(size, '{"prompt":"2+2","answer":4}\n');
  const dir = folderOf({ rows: gzipSync(tarOf([{ path: 'a', content: rows }]), { level: 9 }), a: Buffer.alloc(size) });
  await saveStream(packFiles(dir, ['a']), join(dir, 'zeros'));
  for (const archive of ['rows', 'zeros']) {
    await unpackArchive(join(dir, archive), join(dir, `${archive}-out`));
    expect(statSync(join(dir, `${archive}-out/a`)).size).toBe(size);
  }
});

test('an archive that is stored already unpacks whatever its ratio', async () => {
  const dir = folderOf({ archive: BAD_ARCHIVES['an extreme ratio'].make() });
  await unpackStoredArchive(join(dir, 'archive'), join(dir, 'out'));
  expect(statSync(join(dir, 'out/zeros')).size).toBeGreaterThan(ANY_RATIO_UP_TO_BYTES);
});
