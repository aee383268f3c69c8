import { cp, mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import type { Split } from '../../contract/operation.ts';
import { BUNDLE_SOURCE } from '../../environments/bundle.ts';
import { driverOf, servingOf, traitsOf } from '../../environments/drivers/catalog/lookup.ts';
import type { EnvironmentFolder } from '../../environments/package/read-folder.ts';
import { writeTaskFiles } from '../../environments/package/task-files.ts';
import type { EnvironmentSite } from '../../episode-server/load.ts';
import { digestOfFiles } from '../../files/digest.ts';
import { warn } from '../output/result.ts';
import { authorsMachine } from './authors-machine.ts';
import { prepareFolder } from './prepare-folder.ts';

export interface StagedSite extends EnvironmentSite {
  /** What the push would say of columns that the policy will not see. */
  unserved: string[];
  /** As it would be pushed. */
  folder: EnvironmentFolder;
}

/** Lays out a folder below `workDir`, as a push and then a runner would, for each of `splits` that it has. */
export async function stageFolder(
  dir: string,
  workDir: string,
  splits: readonly Split[] = ['train'],
): Promise<[StagedSite, ...StagedSite[]]> {
  const folder = await prepareFolder(dir, workDir);
  const declared = driverOf(folder.manifest).splitsOf(folder.manifest);
  const [first = splits[0] ?? 'train', ...others] = splits.filter((split) => declared.includes(split));
  const serving = servingOf(folder.manifest, first, folder.manifest.name);
  const bundleDir = join(workDir, 'bundle');
  await mkdir(join(bundleDir, BUNDLE_SOURCE), { recursive: true });
  const { warnings, unserved = [] } = await writeTaskFiles(folder, bundleDir);
  warn(warnings);
  for (const path of new Set([first, ...others].flatMap((split) => folder.travelling[split])))
    await cp(join(folder.dir, path), join(bundleDir, BUNDLE_SOURCE, path), { dereference: true });

  const needsPython = traitsOf(serving).needs.python !== undefined;
  const site = {
    serving,
    // Only the requirements cache goes by it, and editing a task should not install them again.
    digest: await digestOfFiles(
      folder.dir,
      folder.travelling[first].filter((path) => !/\.(py|[cm]?js)$/.test(path)),
    ),
    bundleDir,
    ...(await authorsMachine(dir, join(workDir, 'scratch'), needsPython)),
    unserved,
    folder,
  };
  return [site, ...others.map((split) => ({ ...site, serving: servingOf(folder.manifest, split, serving.name) }))];
}
