import { createReadStream } from 'node:fs';
import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';

/** Calls `onLine` for each line of a UTF-8 stream. Unlike readline, it splits at "\n" alone, as JSON Lines does. */
export function onLines(stream: Readable, onLine: (line: string) => void): void {
  let partial = '';
  stream.setEncoding('utf8').on('data', (chunk: string) => {
    const lines = chunk.split('\n');
    lines[0] = partial + lines[0];
    partial = lines.pop() ?? '';
    for (const line of lines) onLine(line);
  });
}

/** A file's lines. It reads bytes, as readline would otherwise also split at U+2028, which JSON leaves unescaped. */
export async function* readLines(file: string): AsyncGenerator<string> {
  for await (const line of createInterface(createReadStream(file, 'latin1')))
    yield Buffer.from(line, 'latin1').toString();
}
