import { type FileHandle, mkdir, open } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { pipeline, type Readable } from 'node:stream';
import { createGzip } from 'node:zlib';
import { create, type ReadEntry } from 'tar';
import { errnoOf } from '../contract/errors.ts';
import { removeTree } from '../files/trees.ts';
import { ratioGuard } from './inflate.ts';
import { type ArchiveLimits, entryGuard, requirePlainAndInside } from './rules.ts';
import { tarPieces, unreadableArchive } from './tar-pieces.ts';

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

/**
 * Unpacks an archive from outside into `dir`, which must be new or empty. Anything but plain files and folders inside
 * it is refused, as is an archive past a limit, and then `dir` is removed.
 */
export async function unpackArchive(archive: string, dir: string, limits: ArchiveLimits = {}): Promise<void> {
  const requireRatio = await ratioGuard(archive, 'The archive');
  await writePieces(tarPieces(archive, requireRatio), dir, entryGuard(limits, requireRatio)).catch(async (error) => {
    await removeTree(dir);
    throw error;
  });
}

/** For one that the server has stored, checked by its digest. Limits are for a push, and may have changed since. */
export function unpackStoredArchive(archive: string, dir: string): Promise<void> {
  const anySize = () => {};
  return writePieces(tarPieces(archive, anySize), dir, anySize);
}

async function writePieces(
  pieces: AsyncIterable<ReadEntry | Buffer>,
  dir: string,
  requireWithinLimits: (entry: ReadEntry) => void,
): Promise<void> {
  await mkdir(dir, { recursive: true });
  let file: FileHandle | undefined;
  let [latestFolder, name] = [dir, ''];
  try {
    for await (const piece of pieces) {
      if (Buffer.isBuffer(piece)) {
        await file?.appendFile(piece);
        continue;
      }
      await file?.close();
      requirePlainAndInside(piece);
      requireWithinLimits(piece);
      name = piece.path;
      const path = join(dir, name);
      const folder = piece.type === 'Directory' ? path : dirname(path);
      if (folder !== latestFolder) await mkdir(folder, { recursive: true, mode: 0o755 });
      latestFolder = folder;
      file = piece.type === 'File' ? await open(path, 'w', (piece.mode ?? 0) & 0o100 ? 0o755 : 0o644) : undefined;
    }
  } catch (error) {
    const code = errnoOf(error) ?? '';
    if (code === 'ENAMETOOLONG') throw unreadableArchive(`a name in "${name}" is too long`);
    if (['EEXIST', 'EISDIR', 'ENOTDIR'].includes(code)) throw unreadableArchive(`"${name}" clashes with another entry`);
    throw error;
  } finally {
    await file?.close();
  }
}
