import { rmSync, statSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { isBackingUp } from '../archives/backups-under-way.ts';
import { packagePath } from '../archives/paths.ts';
import { printsKey } from '../archives/prints.ts';
import { securePrints } from '../archives/rescan.ts';
import { withRunSizes } from '../db/run-sizes.ts';
import { specOrProblem } from '../db/specs.ts';
import { unmeasuredRuns } from '../registry/run-sizes.ts';
import type { Services } from '../services/services.ts';

/** A package is uploaded a moment before its run exists. */
const GRACE_MS = 3_600_000;

/** Deletes the job packages that no run has any more. Their fingerprints stay, for lineage. */
export async function removeUnneededPackages({ db, home }: Services): Promise<void> {
  // In this order, a run that is measured meanwhile is in at least one of the two lists.
  const unmeasured = await unmeasuredRuns(db).select(['id', 'submitter', 'spec']).execute();
  const measured = await withRunSizes(db)
    .selectFrom('runs')
    .select(['submitter', 'package_digest'])
    .distinct()
    .where('package_digest', 'is not', null)
    .execute();
  for (const run of unmeasured) {
    const spec = specOrProblem(run);
    measured.push({ submitter: run.submitter, package_digest: typeof spec === 'string' ? '' : spec.package_digest });
  }
  // A run whose spec cannot be read may have any of its submitter's packages.
  const needed = new Set(
    measured.map(({ submitter, package_digest: digest }) =>
      digest ? packagePath(home, submitter, digest) : join(home.packages, submitter),
    ),
  );

  const isOld = (path: string) =>
    (statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? Date.now()) < Date.now() - GRACE_MS;
  for (const user of await readdir(home.packages).catch(() => [])) {
    for (const name of await readdir(join(home.packages, user)).catch(() => [])) {
      const path = join(home.packages, user, name);
      if (needed.has(path) || needed.has(dirname(path)) || !isOld(path)) continue;
      await securePrints(home, printsKey(`sha256:${basename(name, '.tar.gz')}`, 'files'), path);
      if (await isBackingUp(home.shared)) return;
      // Nothing is awaited between these two, so that no submission to this server comes between them.
      if (isOld(path)) rmSync(path, { force: true });
      await setImmediate();
    }
  }
}
