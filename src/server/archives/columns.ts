// The columns of a dataset's files are noted at the push, beside its fingerprints, so that admission need not unpack it.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { unpackArchive } from '../../archives/archive.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import type { Pinned } from '../../contract/job-spec.ts';
import { MAX_RESCANNED_BYTES } from '../../contract/limits.ts';
import { buildOnce } from '../../files/build-once.ts';
import { hexOf } from '../../files/digest.ts';
import { readJsonFile, writeJsonFile } from '../../files/json-file.ts';
import { type ListedFile, listFiles } from '../../files/list-files.ts';
import { removeTree, withTemporaryFolder } from '../../files/trees.ts';
import type { HomeLayout } from '../../installation/home.ts';
import type { RowFile } from '../../recipes/recipe.ts';
import { rowFormatOf } from '../../recipes/row-formats.ts';
import { firstRowOf } from './first-row.ts';
import { archivePath } from './paths.ts';

const FILE = 'files.json';
/** A dataset of more files than this is cut into shards that are all alike. */
const FILES_OPENED = 1000;

export async function storeColumns(home: HomeLayout, digest: string, root: string, files: ListedFile[]): Promise<void> {
  await buildOnce(dirOf(home, digest), async (dir) => {
    const noted: RowFile[] = [];
    for (const { path } of files) {
      const format = rowFormatOf(path);
      if (format) noted.push({ path, ...(noted.length < FILES_OPENED && (await firstRowOf(root, path, format))) });
    }
    writeJsonFile(join(dir, FILE), noted);
  });
}

/** Releases up to 0.2.0 noted none. Such a dataset is unpacked now, unless it is too large for a request to wait. */
export async function rowFilesOf(home: HomeLayout, dataset: Pinned, bytes: number): Promise<RowFile[] | undefined> {
  const [dir, archive] = [dirOf(home, dataset.digest), archivePath(home, dataset.archive_digest)];
  if (!existsSync(dir) && bytes <= MAX_RESCANNED_BYTES && existsSync(archive)) {
    await withTemporaryFolder(home.incoming, async (root) => {
      await unpackArchive(archive, root, { maxBytes: MAX_RESCANNED_BYTES });
      await storeColumns(home, dataset.digest, root, await listFiles({ root, folders: ['.'] }));
    }).catch((error) => {
      // The job checks the archive's digest, and says how to mend a damaged one.
      if (!(error instanceof TrainplaneError)) throw error;
    });
  }
  return readJsonFile<RowFile[]>(join(dir, FILE));
}

export function removeColumns(home: HomeLayout, digest: string): Promise<void> {
  return removeTree(dirOf(home, digest));
}

function dirOf(home: HomeLayout, digest: string): string {
  return join(home.prints, `${hexOf(digest)}-columns`);
}
