import type { Manifest } from '../../contract/manifest.ts';
import { BUNDLE_SOURCE, bundleTaskFile } from '../../environments/bundle.ts';
import type { HomeLayout } from '../../installation/home.ts';
import { printsKey, storeContentPrints, storeTaskPrints, tasksIn } from './prints.ts';
import type { Upload } from './upload.ts';

/** Fingerprints what training is served, and the eval tasks. It warns if the one quotes the other. */
export async function fingerprintSplits(
  home: HomeLayout,
  { workDir, digest, files }: Upload,
  manifest: Manifest,
): Promise<string[]> {
  if (!manifest.tasks || !manifest.verifier) return [];
  const [train, held] = [printsKey(digest, 'train'), printsKey(digest, 'eval')];
  // A verifier shows the policy nothing but a number. Tools and a harness can show it whatever they can read.
  const folders = [manifest.files?.train ?? [], manifest.tools || manifest.harness ? 'plugin' : []].flat();
  const served = files
    .filter(({ path }) => folders.some((folder) => path.startsWith(`${folder}/`)))
    .map(({ path }) => `${BUNDLE_SOURCE}/${path}`);
  if (manifest.tasks.train) await storeContentPrints(home, train, workDir, [bundleTaskFile('train'), ...served]);
  if (manifest.tasks.eval) await storeTaskPrints(home, held, workDir, manifest.tasks);
  if (!manifest.tasks.train || !manifest.tasks.eval) return [];
  const found = await tasksIn(home, train, held);
  if (!found[0]) return [];
  const { taskIndex, path, line } = found[0];
  const place =
    path === bundleTaskFile('train') ? `training task ${line - 1}` : `${path.slice(BUNDLE_SOURCE.length + 1)}:${line}`;
  return [
    `the train split quotes ${found.length} eval ${found.length === 1 ? 'task' : 'tasks'} whole, such as eval task ${taskIndex} in ${place}. ` +
      'A model trained on it will be reported as contaminated.',
  ];
}
