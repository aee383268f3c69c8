// Fingerprints are taken at a push and kept in the state directory, each set in a folder named for what it is of.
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

/** `digest` is an artifact's or a package's. An environment has `train` for what training is served, and `eval`. */
export function printsKey(digest: string, part: 'files' | 'train' | 'eval'): string {
  return `${hexOf(digest)}-${part}`;
}

export function printsFile(home: HomeLayout, key: string): string {
  return join(home.prints, key, 'prints');
}

export async function storeContentPrints(home: HomeLayout, key: string, root: string, paths: string[]): Promise<void> {
  await buildOnce(join(home.prints, key), async (dir) => {
    const { unscanned } = await fingerprintFiles(root, paths, join(dir, 'prints'));
    writeJsonFile(join(dir, 'unscanned.json'), unscanned);
  });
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
  return readJsonFile(join(home.prints, key, 'unscanned.json')) ?? [];
}

/** The tasks that some content holds. Neither side ever changes, so each pair is intersected once. */
export async function tasksIn(home: HomeLayout, contentKey: string, tasksKey: string): Promise<FoundTask[]> {
  const file = join(home.prints, contentKey, `found-${hexOf(digestOf(tasksKey)).slice(0, 32)}.json`);
  const known = readJsonFile<FoundTask[]>(file);
  if (known) return known;
  const found = await findTasks(printsFile(home, tasksKey), printsFile(home, contentKey));
  writeJsonFile(file, found);
  return found;
}
