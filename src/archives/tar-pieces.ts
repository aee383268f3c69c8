import { Parser, type ReadEntry } from 'tar';
import { messageOf, TrainplaneError } from '../contract/errors.ts';
import { inflate, isGzipped, startsAsGzip } from './inflate.ts';

const END_MARKER = Buffer.alloc(1024);

/**
 * Each entry of a tar, gzipped or not, followed by its content. It reads only as fast as its caller, and no further.
 * `onInflated` hears how many bytes have come out so far, padding and all. With `mustBeWhole`, anything but zeros
 * after the tar's end is an error.
 */
export async function* tarPieces(
  archive: string,
  onInflated: (bytes: number) => void,
  mustBeWhole = false,
): AsyncGenerator<ReadEntry | Buffer> {
  const pieces: (ReadEntry | Buffer | Error)[] = [];
  let [bytes, hasEnded] = [0, false];
  // The parser would itself undo a second layer of compression, which nothing here would measure.
  const parser = new Parser({ strict: true, maxDecompressionRatio: 1 })
    .on('entry', (entry: ReadEntry) => {
      pieces.push(entry);
      entry.on('data', (chunk) => pieces.push(chunk));
    })
    .on('ignoredEntry', ({ path }: ReadEntry) => pieces.push(new Error(`"${path}" is not a plain file`)))
    .on('error', (error: Error) => pieces.push(error))
    .on('eof', () => {
      hasEnded = true;
    });
  function* parsed(): Generator<ReadEntry | Buffer> {
    for (const piece of pieces.splice(0)) {
      if (piece instanceof Error) throw piece;
      yield piece;
    }
  }

  try {
    for await (const chunk of inflate(archive, await isGzipped(archive))) {
      if (bytes === 0 && startsAsGzip(chunk)) throw new Error('it is gzipped twice');
      bytes += chunk.length;
      // What follows the end is not parsed, but is still read for gzip's checksum.
      for (const part of mustBeWhole ? cutAfterZeros(chunk) : [chunk]) {
        if (!hasEnded) parser.write(part);
        else if (part.some(Boolean)) pieces.push(new Error('more follows its end, as when archives are concatenated'));
      }
      yield* parsed();
      onInflated(bytes);
    }
    parser.end();
    yield* parsed();
  } catch (error) {
    throw error instanceof TrainplaneError ? error : unreadableArchive(messageOf(error));
  }
}

/** The parser does not tell where a tar ends, so it is given parts that stop wherever one might. */
function* cutAfterZeros(chunk: Buffer): Generator<Buffer> {
  for (let [start, end] = [0, 0]; start < chunk.length; start = end) {
    end = chunk[start] === 0 ? start : chunk.indexOf(END_MARKER, start);
    if (end < 0) end = chunk.length;
    while (chunk[end] === 0) end++;
    yield chunk.subarray(start, end);
  }
}

export function unreadableArchive(why: string): TrainplaneError {
  return new TrainplaneError('invalid_input', `The archive cannot be unpacked: ${why}. Make it again.`);
}
