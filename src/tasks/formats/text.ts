import { isAscii } from 'node:buffer';
import { inflate, ratioGuard } from '../../archives/inflate.ts';
import { errnoOf, messageOf, TrainplaneError } from '../../contract/errors.ts';
import { shapeProblem } from '../../contract/json-shape.ts';
import { formatCount, MAX_ROW_CHARACTERS } from '../../contract/limits.ts';
import {
  type Decoder,
  decoderFor,
  encodingOf,
  encodingProblem,
  lineBreaksIn,
  UTF8,
  withPlainLineEnds,
} from '../../formats/encoding.ts';

export interface Source {
  path: string;
  /** How messages call it. */
  name: string;
  gzipped: boolean;
  /** What its text is in if that is not UTF-8. By default it is guessed. */
  encoding?: string;
  /** Is called at each reading that finds the text not to be UTF-8. */
  onEncoding?(encoding: string): void;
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
  let decoder: Decoder | undefined;
  let [chosen, line, returns, isFirst] = [UTF8, 1, '', true];
  const decode = (bytes?: Buffer) => {
    try {
      return decoder ? decoder(bytes) : (bytes?.toString() ?? '');
    } catch {
      throw new TrainplaneError('invalid_input', encodingProblem(source.name, line, chosen, bytes));
    }
  };
  for await (const { bytes, encoding } of withEncoding(source)) {
    if (encoding && !decoder) {
      [chosen, decoder] = [encoding, decoderFor(encoding, fatal)];
      if (encoding !== UTF8) source.onEncoding?.(encoding);
    }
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
async function* withEncoding(source: Source): AsyncGenerator<{ bytes: Buffer; encoding?: string }> {
  let encoding: string | undefined;
  let held: Buffer | undefined;
  let isFirst = true;
  for await (const chunk of readBytes(source)) {
    const bytes: Buffer = held ? Buffer.concat([held, chunk]) : chunk;
    if (held) encoding = encodingOf(bytes, source.encoding);
    // English in UTF-16 is all ASCII bytes, and half of them are NUL.
    held = encoding || (isAscii(bytes) && !(isFirst && bytes.includes(0))) ? undefined : bytes;
    isFirst = false;
    if (!held) yield { bytes, encoding };
  }
  if (held) yield { bytes: held, encoding: encodingOf(held, source.encoding) };
}
