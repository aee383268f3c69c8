import { MAX_PUSH_BYTES } from '../../contract/limits.ts';
import type { TaskDeclaration } from '../../contract/manifest.ts';
import { BUNDLE_SOURCE, bundleTaskFile } from '../../environments/bundle.ts';
import type { Contents } from '../../environments/driver.ts';
import type { HomeLayout } from '../../installation/home.ts';
import type { FoundTask } from '../../tasks/fingerprints/index.ts';
import { printsKey, storeContentPrints, storeTaskPrints, tasksIn } from './prints.ts';
import type { Upload } from './upload.ts';

/** Fingerprints what training is served, and the eval tasks. It warns if the one quotes the other. */
export async function fingerprintSplits(
  home: HomeLayout,
  { workDir, digest, files }: Upload,
  { shownInTraining: folders }: Contents,
  tasks: TaskDeclaration,
): Promise<string[]> {
  const [train, held] = [printsKey(digest, 'train'), printsKey(digest, 'eval')];
  const served = files
    .filter(({ path }) => folders.some((folder) => path.startsWith(`${folder}/`)))
    .map(({ path }) => `${BUNDLE_SOURCE}/${path}`);
  if (tasks.train)
    await storeContentPrints(home, train, workDir, [bundleTaskFile('train'), ...served], MAX_PUSH_BYTES.environment);
  if (tasks.eval) await storeTaskPrints(home, held, workDir, tasks);
  if (!tasks.train || !tasks.eval) return [];
  const found = await tasksIn(home, train, held);
  if (!found[0]) return [];
  return [
    `the train split quotes ${found.length} eval ${found.length === 1 ? 'task' : 'tasks'} whole, such as eval task ${found[0].taskIndex} in ${placeInSplit(found[0])}. ` +
      'A model trained on it will be reported as contaminated.',
  ];
}

/** Where in a train split an eval task was found. */
export function placeInSplit({ path, line }: FoundTask): string {
  return path === bundleTaskFile('train')
    ? `training task ${line - 1}`
    : `${path.slice(BUNDLE_SOURCE.length + 1)}:${line}`;
}
