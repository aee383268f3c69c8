import { isAscii } from 'node:buffer';
import { errnoOf, messageOf, TrainplaneError } from '../../contract/errors.ts';
import { shapeProblem } from '../../contract/json-shape.ts';
import { formatCount, MAX_ROW_CHARACTERS } from '../../contract/limits.ts';
import {
  type Encoding,
  encodingProblem,
  extendedAsciiOf,
  lineBreaksIn,
  utf16Of,
  withPlainLineEnds,
} from '../../contract/text-encoding.ts';
import { inflate, ratioGuard } from '../../files/inflate.ts';

export interface Source {
  path: string;
  /** How messages call it. */
  name: string;
  gzipped: boolean;
}

export async function* readBytes({ path, name, gzipped }: Source): AsyncGenerator<Buffer> {
  const requireRatio = await ratioGuard(path, name);
  let bytes = 0;
  try {
    for await (const chunk of inflate(path, gzipped)) {
      bytes += chunk.length;
      requireRatio(bytes);
      yield chunk;
    }
  } catch (error) {
    if (!errnoOf(error)?.startsWith('Z_')) throw error;
    throw new TrainplaneError('invalid_input', `${name} is a damaged gzip file (${messageOf(error)}). Make it again.`);
  }
}

/** A file's text in chunks, with "\n" ending each line. Unless `fatal`, bytes that are not text become U+FFFD. */
export async function* readText(source: Source, fatal = true): AsyncGenerator<string> {
  let decoder: InstanceType<typeof TextDecoder> | undefined;
  let [line, returns, isFirst] = [1, '', true];
  const decode = (bytes?: Buffer) => {
    try {
      return decoder ? decoder.decode(bytes, { stream: bytes !== undefined }) : (bytes?.toString() ?? '');
    } catch {
      const damaged = new TextDecoder(decoder?.encoding).decode(bytes);
      throw new TrainplaneError('invalid_input', encodingProblem(source.name, line, damaged));
    }
  };
  for await (const { bytes, encoding } of withEncoding(readBytes(source))) {
    if (encoding) decoder ??= new TextDecoder(encoding, { fatal });
    const decoded = returns + decode(bytes);
    // A final "\r" waits, in case the next chunk starts with its "\n".
    returns = decoded.endsWith('\r') ? '\r' : '';
    const text = withPlainLineEnds(returns ? decoded.slice(0, -1) : decoded);
    line += lineBreaksIn(text);
    yield isFirst ? text.replace(/^\uFEFF+/, '') : text;
    isFirst = false;
  }
  yield withPlainLineEnds(returns + decode());
}

/** Regroups chunks so that each ends with a line, unless that line is longer than any row may be. */
export async function* inWholeLines(chunks: AsyncIterable<string>): AsyncGenerator<string> {
  let partial = '';
  for await (const chunk of chunks) {
    const end = chunk.lastIndexOf('\n') + 1 || (partial.length > MAX_ROW_CHARACTERS ? chunk.length : 0);
    if (end > 0) yield partial + chunk.slice(0, end);
    partial = end > 0 ? chunk.slice(end) : partial + chunk;
  }
  if (partial) yield partial;
}

/** Each with its "\n", if it has one. */
export function linesOf(text: string): string[] {
  return text.match(/[^\n]*\n|[^\n]+/g) ?? [];
}

/** For a row's JSON, before it is parsed. */
export function requireShape(json: string, place: string): void {
  const problem = shapeProblem(json);
  if (problem) throw new TrainplaneError('too_large', `${place}: this row ${problem}`);
}

export function rowTooLong(place: string): TrainplaneError {
  return new TrainplaneError(
    'too_large',
    `${place}: this row has over ${formatCount(MAX_ROW_CHARACTERS)} characters. ` +
      "Look for a quote or bracket that is never closed, or move what is long to the environment's files.",
  );
}

/** The encoding stays open for as long as the file is ASCII, and is then judged on two chunks. */
async function* withEncoding(chunks: AsyncIterable<Buffer>): AsyncGenerator<{ bytes: Buffer; encoding?: Encoding }> {
  let encoding: Encoding | undefined;
  let held: Buffer | undefined;
  let isFirst = true;
  for await (const chunk of chunks) {
    if (isFirst) encoding = utf16Of(chunk);
    isFirst = false;
    const bytes: Buffer = held ? Buffer.concat([held, chunk]) : chunk;
    if (held) encoding = extendedAsciiOf(bytes);
    held = encoding || isAscii(bytes) ? undefined : bytes;
    if (!held) yield { bytes, encoding };
  }
  if (held) yield { bytes: held, encoding: extendedAsciiOf(held) };
}
