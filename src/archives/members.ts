// Reads the files of a zip or tar archive that a user has pushed as data. A member's name is never used as a path.
import { createWriteStream } from 'node:fs';
import { type FileHandle, open, rename } from 'node:fs/promises';
import { pipeline } from 'node:stream/promises';
import { messageOf, TrainplaneError } from '../contract/errors.ts';
import { inflate, isGzipped } from './inflate.ts';
import { tarPieces } from './tar-pieces.ts';

export interface Member {
  name: string;
  /** Why its content could not be written out. */
  problem?: string;
}

/** Each throws `too_large` when the archive goes past a limit. */
export interface Allowance {
  entry(): void;
  bytes(count: number): void;
}

/** Writes each file of the archive in turn to the path `into`, and yields while it is there. */
export type MemberReader = (archive: string, into: string, allowance: Allowance) => AsyncGenerator<Member>;

const UTF8_NAME_FLAG = 0x800;

export const tarMembers: MemberReader = async function* (archive, into, allowance) {
  let current: { name: string; file: FileHandle; missing: number } | undefined;
  let counted = 0;
  const onInflated = (bytes: number) => {
    allowance.bytes(bytes - counted);
    counted = bytes;
  };
  try {
    for await (const piece of tarPieces(archive, onInflated, true)) {
      if (Buffer.isBuffer(piece)) {
        await current?.file.appendFile(piece);
        if (current) current.missing -= piece.length;
      } else {
        allowance.entry();
        // Links and folders have no content of their own.
        if (piece.size > 0) current = { name: piece.path, file: await open(into, 'w'), missing: piece.size };
      }
      if (current?.missing !== 0) continue;
      await current.file.close();
      yield { name: current.name.replace(/^\.\//, '') };
      current = undefined;
    }
  } finally {
    await current?.file.close();
  }
};

export const zipMembers: MemberReader = async function* (archive, into, allowance) {
  const { openPromise, getFileNameLowLevel } = await import('yauzl');
  // The library would refuse the whole archive for one name such as "../a", which does no harm here.
  const zip = await openPromise(archive, { decodeStrings: false, autoClose: false });
  try {
    for await (const entry of zip.eachEntry()) {
      // Info-ZIP writes UTF-8 names without saying so.
      const name = getFileNameLowLevel(UTF8_NAME_FLAG, entry.fileNameRaw, entry.extraFields, false);
      allowance.entry();
      if (entry.compressedSize === 0) continue;
      if (entry.isEncrypted()) yield { name, problem: 'it is encrypted' };
      else {
        // The library fails a member that is longer than it declares.
        allowance.bytes(entry.uncompressedSize);
        const written = zip.openReadStreamPromise(entry).then((content) => pipeline(content, createWriteStream(into)));
        yield { name, problem: await written.then(() => undefined, problemOf) };
      }
    }
  } finally {
    zip.close();
  }
};

/** Gunzips a file into another, which may be itself. What comes out counts against the archive that it was in. */
export async function gunzipWithin(allowance: Allowance, path: string, into: string): Promise<void> {
  async function* counted() {
    for await (const chunk of inflate(path, true)) {
      allowance.bytes(chunk.length);
      yield chunk;
    }
  }
  await pipeline(counted, createWriteStream(`${into}.plain`));
  await rename(`${into}.plain`, into);
  if (await isGzipped(into)) throw new Error('it is gzipped twice');
}

/** A limit or a full disk ends the whole archive. Anything else is one member's problem. */
export function problemOf(error: unknown): string {
  const isLimit = error instanceof TrainplaneError && error.code === 'too_large';
  if (isLimit || (error as NodeJS.ErrnoException).syscall) throw error;
  return `it cannot be unpacked (${messageOf(error)})`;
}
