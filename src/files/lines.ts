import { createReadStream } from 'node:fs';
import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';

const NEWLINE = 0x0a;

export interface LineLimit {
  characters: number;
  /** No line is handed on after this. */
  onExcess(): void;
}

/** Calls `onLine` for each line of a UTF-8 stream. Unlike readline, it splits at "\n" alone, as JSON Lines does. */
export function onLines(stream: Readable, onLine: (line: string) => void, limit?: LineLimit): void {
  let partial = '';
  stream.setEncoding('utf8').on('data', function read(chunk: string) {
    const lines = chunk.split('\n');
    lines[0] = partial + lines[0];
    if (limit && lines[0].length > limit.characters) {
      partial = '';
      stream.off('data', read);
      return limit.onExcess();
    }
    partial = lines.pop() ?? '';
    for (const line of lines) onLine(line);
  });
}

/** A file's lines. It reads bytes, as readline would otherwise also split at U+2028, which JSON leaves unescaped. */
export async function* readLines(file: string): AsyncGenerator<string> {
  for await (const line of createInterface(createReadStream(file, 'latin1')))
    yield Buffer.from(line, 'latin1').toString();
}

/** A stream's lines, read only as they are asked for. Undefined stands for a line of over `maxBytes`, which is skipped. */
export async function* limitedLines(stream: Readable, maxBytes: number): AsyncGenerator<string | undefined> {
  let parts: Buffer[] = [];
  let bytes = 0;
  const add = (part: Buffer) => {
    bytes += part.length;
    if (bytes <= maxBytes) parts.push(part);
  };
  const take = () => {
    const line = bytes > maxBytes ? undefined : (parts.length > 1 ? Buffer.concat(parts) : (parts[0] ?? '')).toString();
    [parts, bytes] = [[], 0];
    return line;
  };
  for await (const chunk of stream as AsyncIterable<Buffer>) {
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end >= 0; start = end + 1, end = chunk.indexOf(NEWLINE, start)) {
      add(chunk.subarray(start, end));
      yield take();
    }
    if (start < chunk.length) add(chunk.subarray(start));
  }
  if (bytes > 0) yield take();
}
