import { IncomingMessage } from 'node:http';
import { join } from 'node:path';
import type { Readable } from 'node:stream';
import { unpackArchive } from '../../archives/archive.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import { BUNDLE_SOURCE } from '../../environments/bundle.ts';
import { digestOfFiles, saveStream, uploadTooLarge } from '../../files/digest.ts';
import { type ListedFile, listFiles } from '../../files/list-files.ts';
import { withTemporaryFolder } from '../../files/trees.ts';

export interface Incoming {
  stream: Readable;
  /** What the sender says that its files' digest is. */
  digest: string;
}

export interface Upload {
  /** Scratch space, removed afterwards. */
  workDir: string;
  archive: StagedArchive;
  /** The unpacked files, at the place in `workDir` where a bundle has them. */
  dir: string;
  files: ListedFile[];
  digest: string;
}

export interface StagedArchive {
  path: string;
  digest: string;
}

/** Receives and unpacks an archive below `parent`, and checks that its files are the ones that the sender meant. */
export function withUpload<Result>(
  { stream, digest }: Incoming,
  { parent, maxBytes }: { parent: string; maxBytes: number },
  use: (upload: Upload) => Promise<Result>,
): Promise<Result> {
  return withTemporaryFolder(parent, async (workDir) => {
    const [path, dir] = [join(workDir, 'upload.tar.gz'), join(workDir, BUNDLE_SOURCE)];
    const archive = { path, digest: await receiveArchive(stream, path, maxBytes) };
    await unpackArchive(path, dir, { maxBytes });
    const files = await listFiles({ root: dir, folders: ['.'] });
    if (files.length === 0) throw new TrainplaneError('invalid_input', 'The archive has no files. Add at least one.');
    const paths = files.map((file) => file.path);
    if ((await digestOfFiles(dir, paths)) !== digest) {
      throw new TrainplaneError(
        'digest_mismatch',
        'The files that arrived are not the ones that were hashed, so nothing was stored. ' +
          'Make sure that nothing is still writing to them, and push again.',
      );
    }
    return use({ workDir, archive, dir, files, digest });
  });
}

/** Gives the digest of what it saved. The connection stays open after a refusal, so that the sender hears it. */
export async function receiveArchive(stream: Readable, path: string, maxBytes: number): Promise<string> {
  if (stream instanceof IncomingMessage && Number(stream.headers['content-length']) > maxBytes)
    throw uploadTooLarge(maxBytes);
  return saveStream(stream.iterator({ destroyOnReturn: false }), path, maxBytes);
}
