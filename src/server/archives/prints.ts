// Fingerprints are taken at a push and kept in the state directory, each set in a folder named for what it is of.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { bundleTaskFile, COMPOSED_EVAL_FILE } from '../../environments/bundle.ts';
import { buildOnce } from '../../files/build-once.ts';
import { digestOf, hexOf } from '../../files/digest.ts';
import { readJsonFile, writeJsonFile } from '../../files/json-file.ts';
import type { HomeLayout } from '../../installation/home.ts';
import type { Declared } from '../../tasks/columns/columns.ts';
import {
  type FoundTask,
  findTasks,
  fingerprintComposedTasks,
  fingerprintFiles,
  fingerprintTasks,
  type Unscanned,
} from '../../tasks/fingerprints/index.ts';
import { isComposed } from '../../tasks/questions/question.ts';

const SCANNED_EARLIER: Unscanned = {
  path: 'every file',
  reason:
    'an earlier release scanned it, and would miss a task that is in a quote, a comment or a notebook, or is joined to ' +
    'other words. Push the same files again to scan them anew',
};

/** `digest` is an artifact's or a package's. An environment has `train` for what training is served, and `eval`. */
export function printsKey(digest: string, part: 'files' | 'train' | 'eval'): string {
  return `${hexOf(digest)}-${part}`;
}

export function printsFile(home: HomeLayout, key: string): string {
  return join(dirOf(home, key), 'prints');
}

/** Content that was fingerprinted up to release 0.2.0 has a folder without the suffix. So have all tasks. */
export function currentDirOf(home: HomeLayout, key: string): string {
  return join(home.prints, `${key}.2`);
}

export function hasCurrentPrints(home: HomeLayout, key: string): boolean {
  return existsSync(currentDirOf(home, key));
}

export async function storeContentPrints(
  home: HomeLayout,
  key: string,
  root: string,
  paths: string[],
  maxBytes: number,
): Promise<void> {
  await buildOnce(currentDirOf(home, key), (dir) => writeContentPrints(dir, root, paths, maxBytes));
}

export async function writeContentPrints(dir: string, root: string, paths: string[], maxBytes: number): Promise<void> {
  const { unscanned } = await fingerprintFiles(root, paths, join(dir, 'prints'), maxBytes);
  writeJsonFile(join(dir, 'unscanned.json'), unscanned);
}

/** `bundleDir` is where the push wrote the eval tasks. */
export async function storeTaskPrints(
  home: HomeLayout,
  key: string,
  bundleDir: string,
  tasks: Declared,
): Promise<void> {
  await buildOnce(join(home.prints, key), (dir) =>
    isComposed(tasks)
      ? fingerprintComposedTasks(join(bundleDir, COMPOSED_EVAL_FILE), tasks, join(dir, 'prints'))
      : fingerprintTasks(join(bundleDir, bundleTaskFile('eval')), tasks.inputs ?? [], join(dir, 'prints')),
  );
}

export function unscannedOf(home: HomeLayout, key: string): Unscanned[] {
  const listed = readJsonFile<Unscanned[]>(join(dirOf(home, key), 'unscanned.json'));
  if (!listed) return [];
  return hasCurrentPrints(home, key) ? listed : [SCANNED_EARLIER, ...listed];
}

/** The tasks that some content holds. Neither side ever changes, so each pair is intersected once. */
export async function tasksIn(home: HomeLayout, contentKey: string, tasksKey: string): Promise<FoundTask[]> {
  const file = foundFile(home, contentKey, tasksKey);
  const known = readJsonFile<FoundTask[]>(file);
  if (known) return known;
  const found = await findTasks(printsFile(home, tasksKey), printsFile(home, contentKey));
  writeJsonFile(file, found);
  return found;
}

/** Undefined if the prints of either side are lost, and the pair was not intersected before that. */
export async function tasksInIfKnown(
  home: HomeLayout,
  contentKey: string,
  tasksKey: string,
): Promise<FoundTask[] | undefined> {
  const canSearch = [contentKey, tasksKey].every((key) => existsSync(printsFile(home, key)));
  return canSearch ? tasksIn(home, contentKey, tasksKey) : readJsonFile(foundFile(home, contentKey, tasksKey));
}

function foundFile(home: HomeLayout, contentKey: string, tasksKey: string): string {
  return join(dirOf(home, contentKey), `found-${hexOf(digestOf(tasksKey)).slice(0, 32)}.json`);
}

function dirOf(home: HomeLayout, key: string): string {
  return hasCurrentPrints(home, key) ? currentDirOf(home, key) : join(home.prints, key);
}
