import { statSync } from 'node:fs';
import { join } from 'node:path';
import type { Readable } from 'node:stream';
import { packFiles } from '../../archives/archive.ts';
import { tooManyFiles } from '../../archives/rules.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import { MAX_ARCHIVE_ENTRIES } from '../../contract/limits.ts';
import { digestOfFiles } from '../../files/digest.ts';
import { type ListedFile, listFiles, totalBytes } from '../../files/list-files.ts';
import { progressBar } from '../output/progress.ts';
import { refuseEnvironments } from '../project/environment-files.ts';

/** Streams files to the server with their digest, showing progress. */
export async function upload<Reply>(
  root: string,
  files: ListedFile[],
  send: (digest: string, archive: Readable) => Promise<Reply>,
): Promise<Reply> {
  if (files.length > MAX_ARCHIVE_ENTRIES) throw tooManyFiles(MAX_ARCHIVE_ENTRIES);
  const paths = files.map(({ path }) => path);
  const digest = await digestOfFiles(root, paths);
  const bar = progressBar('uploading', totalBytes(files));
  try {
    return await send(digest, packFiles(root, paths, bar.update));
  } finally {
    bar.finish();
  }
}

export async function listFolder(dir: string, { linksMayLeave }: { linksMayLeave: boolean }): Promise<ListedFile[]> {
  if (!statSync(dir, { throwIfNoEntry: false })?.isDirectory()) {
    throw new TrainplaneError('not_found', `${dir} is not a folder. Give the folder that holds the files.`);
  }
  const files = await listFiles({ root: dir, folders: ['.'], linksMayLeave });
  if (files.length === 0) throw new TrainplaneError('invalid_input', `${dir} has no files. Put at least one in it.`);
  refuseEnvironments(dir, files);
  const secrets = files.filter(({ path }) => /(^|\/)(\.env|id_rsa|id_ed25519|\.netrc)$/.test(path));
  if (secrets[0]) {
    throw new TrainplaneError(
      'invalid_input',
      `${join(dir, secrets[0].path)} holds credentials, and a push cannot be taken back. Move it.`,
    );
  }
  return files;
}
