import { existsSync } from 'node:fs';
import { stat } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { unpackArchive, unpackStoredArchive } from '../../archives/archive.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import { MAX_PUSH_BYTES, MAX_RESCANNED_BYTES } from '../../contract/limits.ts';
import { buildOnce } from '../../files/build-once.ts';
import { writeJsonFile } from '../../files/json-file.ts';
import { listFiles } from '../../files/list-files.ts';
import { withTemporaryFolder } from '../../files/trees.ts';
import type { HomeLayout } from '../../installation/home.ts';
import { pathsIn } from '../../tasks/fingerprints/index.ts';
import { currentDirOf, hasCurrentPrints, printsFile, writeContentPrints } from './prints.ts';

/**
 * Takes an earlier release's fingerprints again, from the stored archive. A request waits for it, so an archive that
 * unpacks to much is left alone. What is not rescanned keeps its earlier prints, and `unscannedOf` says so.
 */
export async function rescanIfOld(home: HomeLayout, key: string, archive: string): Promise<void> {
  if (hasCurrentPrints(home, key) || !existsSync(printsFile(home, key))) return;
  const failure = join(dirname(printsFile(home, key)), 'not-rescanned.json');
  if (existsSync(failure)) return;
  const stats = await stat(archive).catch(() => undefined);
  if (!stats || stats.size > MAX_RESCANNED_BYTES) return;
  await buildOnce(currentDirOf(home, key), (dir) =>
    withTemporaryFolder(home.incoming, async (root) => {
      await unpackArchive(archive, root, { maxBytes: MAX_RESCANNED_BYTES });
      await writeContentPrints(dir, root, await pathsIn(printsFile(home, key)), MAX_PUSH_BYTES.environment);
    }),
  ).catch((error) => {
    // The archive may have been removed meanwhile, and then its prints were taken first.
    if (!existsSync(archive)) return;
    // A damaged archive must not make the reports that depend on it unreadable.
    if (!(error instanceof TrainplaneError)) throw error;
    writeJsonFile(failure, { reason: error.message });
  });
}

/**
 * For an archive that is about to go. This is the last chance to take prints that are old or lost, and no request
 * waits for it, so its size does not matter. A damaged archive leaves them as they are.
 */
export async function securePrints(home: HomeLayout, key: string, archive: string): Promise<void> {
  if (hasCurrentPrints(home, key) || !existsSync(archive)) return;
  const earlier = printsFile(home, key);
  await buildOnce(currentDirOf(home, key), (dir) =>
    withTemporaryFolder(home.incoming, async (root) => {
      await unpackStoredArchive(archive, root);
      const paths = existsSync(earlier)
        ? await pathsIn(earlier)
        : (await listFiles({ root, folders: ['.'] })).map(({ path }) => path);
      await writeContentPrints(dir, root, paths, MAX_PUSH_BYTES.dataset);
    }),
  ).catch((error) => {
    if (!(error instanceof TrainplaneError)) throw error;
  });
}
