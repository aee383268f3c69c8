// What runners keep for environments: installed requirements, workspaces' images, and what their `setup` wrote.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { requirementsDir } from '../../environments/workers/requirements.ts';
import { type CacheUse, evictUnused, markUse } from '../../files/cache-use.ts';
import { specOrProblem } from '../db/specs.ts';
import type { ArtifactRow } from '../db/tables.ts';
import { namesOf } from '../registry/removed.ts';
import { liveRuns } from '../runs/delete.ts';
import type { Services } from '../services/services.ts';

const IMAGE_KEPT_MS = 30 * 86_400_000;
/** Covers clocks that disagree. */
const GRACE_MS = 86_400_000;
/** So many of an environment's latest runs are asked which Python they had. */
const RUNS_ASKED = 200;

/** This server's own, and those of runners on clusters. */
export function cacheFolders({ home, storageRoot }: Services) {
  const ofRunners = join(storageRoot, 'runner-caches');
  return {
    requirements: [home.requirements, join(ofRunners, 'requirements')],
    images: [home.sandboxImages, join(ofRunners, 'sandbox-images')],
  };
}

/**
 * Deletes what only removed environments used, and the images that none has used for a month. Requirements do not
 * age, because installing them again could give an environment other versions of its packages.
 */
export async function evictCaches(services: Services): Promise<void> {
  const { db } = services;
  const rows = await db
    .selectFrom('artifacts')
    .select(['digest', 'removed_at'])
    .where('kind', '=', 'environment')
    .execute();
  const removed = new Set(rows.map(({ digest }) => digest));
  for (const { digest, removed_at } of rows) if (!removed_at) removed.delete(digest);
  // A run marks what it uses as it starts, so a mark that is older than every live run is of none of them.
  const oldest = (await liveRuns(db)).reduce((time, run) => Math.min(time, Date.parse(run.created_at)), Date.now());
  const cutoff = Math.min(Date.now() - IMAGE_KEPT_MS, oldest - GRACE_MS);
  const isWanted = ({ digest }: CacheUse) => !removed.has(digest);

  const { requirements, images } = cacheFolders(services);
  for (const dir of requirements) await evictUnused(dir, isWanted);
  for (const dir of images.flatMap((one) => [one, join(one, 'pod-layers')]))
    await evictUnused(dir, (use) => isWanted(use) && use.at >= cutoff);
}

/** Release 0.2.0 left no marks. Its folders are named for the environment and the Python, which its runs' specs give. */
export async function markEarlierRequirements(services: Services, environment: ArtifactRow): Promise<void> {
  const { db } = services;
  const refs = (await namesOf(db, environment)).map(({ owner, name }) => `${owner}/${name}@${environment.version}`);
  const runs = await db
    .selectFrom('runs')
    .select(['id', 'spec'])
    .where('environment', 'in', refs)
    .orderBy('ordinal', 'desc')
    .limit(RUNS_ASKED)
    .execute();
  const builds = runs
    .map(specOrProblem)
    .flatMap((spec) => (typeof spec !== 'string' && spec.runtime.python?.build) || []);
  for (const build of new Set(builds)) {
    for (const cache of cacheFolders(services).requirements) {
      const dir = requirementsDir(cache, environment.digest, build);
      if (existsSync(dir)) await markUse(dir, environment.digest);
    }
  }
}
