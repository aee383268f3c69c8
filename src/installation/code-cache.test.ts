import { execFileSync } from 'node:child_process';
import { readdirSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folderOf } from '../../test/support/files.ts';
import { programPath } from './installation.ts';

function setUp(cacheName = 'cache') {
  const dir = folderOf({ 'program.js': 'console.log("one", process.argv[2])' });
  const [cache, program] = [join(dir, cacheName), join(dir, 'program.js')];
  const run = () => execFileSync(process.execPath, [programPath('with-code-cache'), cache, program, 'word']).toString();
  const entries = () => readdirSync(cache).map((name) => join(cache, name));
  return { program, run, entries };
}

test('a second start takes the entry that the first left', () => {
  const { run, entries } = setUp();
  expect(run()).toBe('one word\n');
  const files = entries().map((entry) => statSync(entry).ino);
  expect(run()).toBe('one word\n');
  expect(files).toHaveLength(1);
  expect(entries().map((entry) => statSync(entry).ino)).toEqual(files);
});

test('a rebuilt program of the same length does not run as the old one', () => {
  const { program, run, entries } = setUp();
  run();
  writeFileSync(program, 'console.log("two", process.argv[2])');
  expect(run()).toBe('two word\n');
  expect(entries()).toHaveLength(1);
});

test('a damaged entry is replaced', () => {
  const { run, entries } = setUp();
  run();
  const [entry = ''] = entries();
  writeFileSync(entry, 'damaged');
  expect(run()).toBe('one word\n');
  expect(statSync(entry).size).toBeGreaterThan(100);
});

test('with nowhere to keep an entry, the program still runs', () => {
  expect(setUp('missing/cache').run()).toBe('one word\n');
});
