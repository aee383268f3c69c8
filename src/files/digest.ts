import { createHash } from 'node:crypto';
import { createReadStream, createWriteStream } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { TrainplaneError } from '../contract/errors.ts';
import { formatBytes } from '../text/sizes.ts';

export function digestOf(content: string | Uint8Array): string {
  return `sha256:${createHash('sha256').update(content).digest('hex')}`;
}

export function digestOfFile(path: string): Promise<string> {
  return digestOfStream(createReadStream(path));
}

export async function digestOfStream(source: AsyncIterable<Uint8Array>): Promise<string> {
  const hash = createHash('sha256');
  for await (const chunk of source) hash.update(chunk);
  return `sha256:${hash.digest('hex')}`;
}

/** Depends on the files' paths and bytes alone: not on times, modes or the archive that carried them. */
export async function digestOfFiles(root: string, paths: string[]): Promise<string> {
  const listing: [string, string][] = [];
  for (const path of paths.toSorted()) listing.push([path, await digestOfFile(join(root, path))]);
  return digestOf(JSON.stringify(listing));
}

/** The digest as a file name. */
export function hexOf(digest: string): string {
  return digest.slice('sha256:'.length);
}

/** Writes a stream to a file, and returns the digest of what was written. */
export async function saveStream(
  source: AsyncIterable<Uint8Array>,
  path: string,
  maxBytes = Number.POSITIVE_INFINITY,
): Promise<string> {
  const hash = createHash('sha256');
  let bytes = 0;
  async function* measured(): AsyncIterable<Uint8Array> {
    for await (const chunk of source) {
      bytes += chunk.length;
      if (bytes > maxBytes) throw uploadTooLarge(maxBytes);
      hash.update(chunk);
      yield chunk;
    }
  }
  await pipeline(measured, createWriteStream(path, { mode: 0o600, flush: true }));
  return `sha256:${hash.digest('hex')}`;
}

export function uploadTooLarge(maxBytes: number): TrainplaneError {
  return new TrainplaneError('too_large', `The upload is over the limit of ${formatBytes(maxBytes)}. Send less.`);
}
