import { createReadStream, type Stats } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { pipeline, type Readable } from 'node:stream';
import { createGzip } from 'node:zlib';
import { create, extract, type ReadEntry } from 'tar';
import { messageOf, TrainplaneError } from '../contract/errors.ts';
import { formatBytes } from './sizes.ts';

const MAX_ENTRIES = 200_000;

/** Remembers no hard link, so that each is archived as a file of its own. */
class NoLinks extends Map<`${number}:${number}`, string> {
  override set(): this {
    return this;
  }
}

/** A gzipped tar of plain files, the same bytes for the same files. Links are replaced by what they point to. */
export function packFiles(root: string, paths: string[], onProgress?: (bytes: number) => void): Readable {
  // The leading "./" stops tar from reading a name that starts with "@" as another archive.
  const entries = paths.toSorted().map((path) => `./${path}`);
  const options = { cwd: root, portable: true, noMtime: true, follow: true, strict: true };
  async function* counted(): AsyncIterable<Buffer> {
    let bytes = 0;
    for await (const chunk of create({ ...options, maxReadSize: 2 ** 20, linkCache: new NoLinks() }, entries)) {
      bytes += chunk.length;
      onProgress?.(bytes);
      yield chunk;
    }
  }
  // An error reaches the reader through the stream that is returned.
  return pipeline(counted, createGzip({ level: 1, chunkSize: 2 ** 18 }), () => {});
}

/** Unpacks an archive that a user sent. Anything but plain files and folders inside `dir` is refused. */
export async function unpackArchive(archive: string, dir: string, maxBytes = Number.POSITIVE_INFINITY): Promise<void> {
  await mkdir(dir, { recursive: true });
  let bytes = 0;
  let entries = 0;
  let refusal: TrainplaneError | undefined;

  const objectionTo = ({ path, type, size }: ReadEntry): TrainplaneError | undefined => {
    bytes += size;
    entries += 1;
    if (path.startsWith('/') || path.split('/').includes('..') || !['File', 'Directory'].includes(type)) {
      return new TrainplaneError('invalid_input', `The archive's "${path}" is not a plain file inside it. Remove it.`);
    }
    if (bytes > maxBytes || entries > MAX_ENTRIES) {
      const limit = bytes > maxBytes ? formatBytes(maxBytes) : `${MAX_ENTRIES} files`;
      return new TrainplaneError('too_large', `The archive unpacks to more than ${limit}. Send less.`);
    }
    return undefined;
  };
  const filter = (_path: string, entry: ReadEntry | Stats): boolean => {
    const file = entry as ReadEntry;
    refusal ??= objectionTo(file);
    file.mode = file.type === 'Directory' || (file.mode ?? 0) & 0o100 ? 0o755 : 0o644;
    return !refusal;
  };

  try {
    await new Promise<void>((resolve, reject) => {
      const unpack = extract({
        cwd: dir,
        strict: true,
        maxDecompressionRatio: Number.POSITIVE_INFINITY,
        preserveOwner: false,
        noMtime: true,
        filter,
      });
      unpack.on('error', reject).on('close', resolve);
      createReadStream(archive).on('error', reject).pipe(unpack);
    });
  } catch (error) {
    refusal ??= new TrainplaneError('invalid_input', `The archive cannot be unpacked: ${messageOf(error)}.`);
  }
  if (refusal) throw refusal;
}
