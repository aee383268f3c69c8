import { join } from 'node:path';
import { errnoOf, messageOf } from '../../contract/errors.ts';
import { UTF8 } from '../../formats/encoding.ts';
import { type DataFile, openDataFile } from '../formats/data-file.ts';
import { inWholeLines, linesOf, readText } from '../formats/text.ts';
import { readContentPieces } from './content-rows.ts';
import { ContentMarker } from './marks.ts';
import { PrintWriter } from './stored.ts';

export interface Unscanned {
  path: string;
  reason: string;
}

const OTHER_READINGS = [UTF8, 'gb18030'];
const LISTS = ['.txt', ''];
const SOURCE_CODE = ['.py', '.js', '.mjs', '.cjs', '.ts'];
/** The quotes between two string literals that are joined across a line break. */
const JOINT = /(?<!["'])["'][ +\\]*\n[ \t+]*[fr]?["'](?!["'])/g;

/** Fingerprints any content. A file that could not be read, or not wholly as its format, is listed as unscanned. */
export async function fingerprintFiles(
  root: string,
  paths: string[],
  into: string,
): Promise<{ unscanned: Unscanned[] }> {
  const unscanned: Unscanned[] = [];
  const writer = new PrintWriter(into, 'content', paths);
  const marker = new ContentMarker({
    mark(kind, tag, number, a, b) {
      writer.write(kind | (tag << 16));
      writer.write(number);
      writer.write(a);
      writer.write(b);
    },
  });
  try {
    for (const [index, path] of paths.entries()) {
      const reason = await markEachReading(join(root, path), path, index, marker).catch(reasonFor);
      if (reason) unscanned.push({ path, reason });
    }
  } finally {
    writer.close();
  }
  return { unscanned };
}

export async function markLines(file: DataFile, marker: ContentMarker, fatal = true): Promise<void> {
  let number = 1;
  for await (const chunk of inWholeLines(readText(file, fatal))) {
    for (const line of linesOf(SOURCE_CODE.includes(file.extension) ? chunk.replace(JOINT, '\n') : chunk)) {
      marker.line(number, line, LISTS.includes(file.extension));
      if (line.endsWith('\n')) number += 1;
    }
  }
}

/** A task must not get through because its file's encoding was guessed wrongly, so the likely others are searched too. */
async function markEachReading(path: string, name: string, index: number, marker: ContentMarker) {
  let guess: string | undefined;
  const onEncoding = (encoding: string) => {
    guess = encoding;
  };
  const reason = await markFile({ ...(await openDataFile(path, name)), onEncoding }, index, marker);
  if (!guess || guess.startsWith('utf-16')) return reason;
  for (const other of OTHER_READINGS.filter((one) => one !== guess))
    await markFile(await openDataFile(path, name, other), index, marker);
  if (reason || OTHER_READINGS.includes(guess)) return reason;
  return `it is not UTF-8, and was searched as ${guess.toUpperCase()}, which is a guess`;
}

/** Gives the reason why the file may hold a task that its marks do not show, if there is one. */
async function markFile(file: DataFile, index: number, marker: ContentMarker): Promise<string | undefined> {
  if (file.format === 'archive') return 'it is an archive';
  if (file.format === 'binary') return 'it is binary';
  marker.file(index);
  try {
    return await (file.format === 'text' ? markLines(file, marker).then(() => undefined) : markRows(file, marker));
  } catch (error) {
    const reason = reasonFor(error);
    if (file.format === 'parquet') return reason;
    marker.file(index);
    await markLines(file, marker, false);
    return `it was searched only as plain text: ${reason}`;
  }
}

async function markRows(file: DataFile, marker: ContentMarker): Promise<string | undefined> {
  let brokenLine: number | undefined;
  for await (const piece of readContentPieces(file)) {
    marker.row(piece);
    if (piece.isBroken) brokenLine ??= piece.line;
  }
  return brokenLine ? `line ${brokenLine} is not JSON, and such rows were searched only as plain text` : undefined;
}

function reasonFor(error: unknown): string {
  // Failing to write the prints is not the content's fault.
  if ((error as NodeJS.ErrnoException).syscall === 'write') throw error;
  return (error as NodeJS.ErrnoException).syscall ? `it cannot be read (${errnoOf(error)})` : messageOf(error);
}
