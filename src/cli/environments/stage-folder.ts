import { cp, mkdir } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import type { Split } from '../../contract/operation.ts';
import { BUNDLE_SOURCE } from '../../environments/bundle.ts';
import { driverOf, servingOf, traitsOf } from '../../environments/drivers/catalog/lookup.ts';
import { readEnvironmentFolder } from '../../environments/package/read-folder.ts';
import { writeTaskFiles } from '../../environments/package/task-files.ts';
import type { EnvironmentSite } from '../../episode-server/load.ts';
import { digestOfFiles } from '../../files/digest.ts';
import { homeLayout } from '../../installation/home.ts';
import { probeConfinement } from '../../isolation/probe.ts';
import { detectRuntimeOrNode } from '../../isolation/runtime.ts';
import { warn } from '../output/result.ts';

export interface StagedSite extends EnvironmentSite {
  /** What the push would say of columns that the policy will not see. */
  unserved: string[];
}

/** Lays out a folder below `workDir`, as a push and then a runner would, for each of `splits` that it has. */
export async function stageFolder(
  dir: string,
  workDir: string,
  splits: readonly Split[] = ['train'],
): Promise<[StagedSite, ...StagedSite[]]> {
  const folder = await readEnvironmentFolder(dir);
  const declared = driverOf(folder.manifest).splitsOf(folder.manifest);
  const [first = splits[0] ?? 'train', ...others] = splits.filter((split) => declared.includes(split));
  const serving = servingOf(folder.manifest, first, folder.manifest.name);
  const bundleDir = join(workDir, 'bundle');
  await mkdir(join(bundleDir, BUNDLE_SOURCE), { recursive: true });
  const { warnings, unserved = [] } = await writeTaskFiles(folder, bundleDir);
  warn(warnings);
  for (const path of new Set([first, ...others].flatMap((split) => folder.travelling[split])))
    await cp(join(dir, path), join(bundleDir, BUNDLE_SOURCE, path), { dereference: true });

  const { home, state, requirements } = homeLayout();
  await mkdir(state, { recursive: true, mode: 0o700 });
  const hidden = [home, homedir(), resolve(dir)];
  const [probe, runtime] = await Promise.all([
    probeConfinement({ bwrap: process.env.TUNEPLANE_BWRAP || undefined, hidden }),
    detectRuntimeOrNode(hidden, (failure) => {
      if (traitsOf(serving).needs.python) throw failure;
    }),
  ]);
  if (!probe.confinement) warn([`${probe.problem}, so plugins run unconfined.`]);
  const site = {
    serving,
    // Only the requirements cache goes by it, and editing a task should not install them again.
    digest: await digestOfFiles(
      dir,
      folder.travelling[first].filter((path) => !/\.(py|[cm]?js)$/.test(path)),
    ),
    bundleDir,
    scratchDir: join(workDir, 'scratch'),
    requirementsCache: requirements,
    runtime,
    confinement: probe.confinement,
    tag: 'serve',
    unserved,
  };
  return [site, ...others.map((split) => ({ ...site, serving: servingOf(folder.manifest, split, serving.name) }))];
}
