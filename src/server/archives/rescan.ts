import { existsSync } from 'node:fs';
import { stat } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { unpackArchive } from '../../archives/archive.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import { MAX_PUSH_BYTES, MAX_RESCANNED_BYTES } from '../../contract/limits.ts';
import { buildOnce } from '../../files/build-once.ts';
import { writeJsonFile } from '../../files/json-file.ts';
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
    // A damaged archive must not make the reports that depend on it unreadable.
    if (!(error instanceof TrainplaneError)) throw error;
    writeJsonFile(failure, { reason: error.message });
  });
}
