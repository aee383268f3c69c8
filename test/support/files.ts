import { mkdirSync, mkdtempSync, readdirSync, readFileSync, realpathSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, relative } from 'node:path';
import { onTestFinished } from 'vitest';
import { removeTree } from '../../src/files/trees.ts';

export type Files = Record<string, string | Uint8Array>;

/** The space keeps every test honest about quoting. */
export const makeTempDir = () => realpathSync(mkdtempSync(join(tmpdir(), 'tp test-')));

export function writeFiles(dir: string, files: Files): string {
  mkdirSync(dir, { recursive: true });
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, path)), { recursive: true });
    writeFileSync(join(dir, path), content, { mode: String(content).startsWith('#!') ? 0o755 : 0o644 });
  }
  return dir;
}

/** A folder of these files, removed when the test ends. */
export function folderOf(files: Files = {}): string {
  const dir = writeFiles(makeTempDir(), files);
  onTestFinished(() => removeTree(dir));
  return dir;
}

export const jsonl = (rows: object[]) => rows.map((row) => `${JSON.stringify(row)}\n`).join('');

export const fixturePath = (name: string) => join(import.meta.dirname, '..', 'fixtures', name);
export const fixture = (name: string) => readFileSync(fixturePath(name), 'utf8');

/** The files of the fixture folder `group/path`, with names that start at `path`. */
export function fixtureFolder(group: string, path: string): Files {
  const root = fixturePath(group);
  const files = readdirSync(join(root, path), { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name));
  return Object.fromEntries(files.map((file) => [relative(root, file), readFileSync(file)]));
}

/** Three training sums and two held out, checked by `builtin:number`, unless `manifest` or `files` say otherwise. */
export function environmentFiles(manifest: object = {}, files: Files = {}): Files {
  const sums = (...terms: number[]) =>
    jsonl(terms.map((term) => ({ prompt: `What is ${term} + 7000?`, answer: term + 7000 })));
  const verifier = { kind: 'plugin', entry: 'builtin:number' };
  const defaults = { name: 'sums', version: '1.0.0', tasks: { train: 'train.jsonl', eval: 'eval.jsonl' }, verifier };
  return {
    'environment.yaml': JSON.stringify({ ...defaults, ...manifest }, null, 1),
    'train.jsonl': sums(111, 222, 333),
    'eval.jsonl': sums(888, 999),
    ...files,
  };
}
