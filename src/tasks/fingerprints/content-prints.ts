import { join } from 'node:path';
import { errnoOf, messageOf } from '../../contract/errors.ts';
import { MAX_PUSH_BYTES } from '../../contract/limits.ts';
import { UTF8 } from '../../formats/encoding.ts';
import { type DataFile, openDataFile } from '../formats/data-file.ts';
import { ArchiveWalk } from './archive-walk.ts';
import { readContentPieces } from './content-rows.ts';
import { ContentMarker, type MarkSink } from './marks.ts';
import { markName } from './member-names.ts';
import { PrintBudget } from './print-budget.ts';
import { markLines, markListedStrings } from './running-text.ts';
import { PrintWriter } from './stored.ts';

export interface Unscanned {
  path: string;
  reason: string;
}

const OTHER_READINGS = [UTF8, 'gb18030'];

/**
 * Fingerprints any content. A file that could not be read, or not wholly as its format, is listed as unscanned.
 * The archives among the files are unpacked to at most `maxBytes` in all.
 */
export async function fingerprintFiles(
  root: string,
  paths: string[],
  into: string,
  maxBytes: number = MAX_PUSH_BYTES.dataset,
): Promise<{ unscanned: Unscanned[] }> {
  const unscanned: Unscanned[] = [];
  const writer = new PrintWriter(into, 'content', paths);
  const budget = new PrintBudget();
  const sink: MarkSink = {
    mark(kind, tag, number, a, b) {
      writer.write(kind | (tag << 16));
      writer.write(number);
      writer.write(a);
      writer.write(b);
      budget.spend(kind);
    },
  };
  const marker = new ContentMarker(sink);
  const problem = (path: string, reason?: string) => reason && unscanned.push({ path, reason });
  let nextIndex = paths.length;
  const archives = new ArchiveWalk(into, maxBytes, {
    problem,
    async file(member) {
      markName(sink, member.name);
      marker.file(nextIndex);
      problem(member.name, await markEachReading(member, nextIndex++, marker).catch(reasonFor));
    },
  });
  const scan = async (path: string, index: number) => {
    const file = await openDataFile(join(root, path), path);
    await budget.startFile(file);
    if (!ArchiveWalk.opens(file)) return markEachReading(file, index, marker);
    return archives.walk(file).then(
      () => undefined,
      (error) => `it was not searched to its end: ${reasonFor(error)}`,
    );
  };
  try {
    for (const [index, path] of paths.entries()) problem(path, await scan(path, index).catch(reasonFor));
  } finally {
    writer.close();
  }
  return { unscanned };
}

/** A task must not get through because its file's encoding was guessed wrongly, so the likely others are searched too. */
async function markEachReading(file: DataFile, index: number, marker: ContentMarker) {
  let guess: string | undefined;
  const onEncoding = (encoding: string) => {
    guess = encoding;
  };
  const reason = await markFile({ ...file, onEncoding }, index, marker);
  if (!guess || guess.startsWith('utf-16')) return reason;
  for (const other of OTHER_READINGS.filter((one) => one !== guess))
    await markFile(await openDataFile(file.path, file.name, other), index, marker);
  if (reason || OTHER_READINGS.includes(guess)) return reason;
  return `it is not UTF-8, and was searched as ${guess.toUpperCase()}, which is a guess`;
}

/** Gives the reason why the file may hold a task that its marks do not show, if there is one. */
async function markFile(file: DataFile, index: number, marker: ContentMarker): Promise<string | undefined> {
  if (file.format === 'archive') return 'it is packed in another way than zip, tar or gzip';
  if (file.format === 'binary') return 'it is binary';
  marker.file(index);
  try {
    return await (file.format === 'text' ? markLines(file, marker).then(() => undefined) : markRows(file, marker));
  } catch (error) {
    const reason = reasonFor(error);
    if (file.format === 'parquet' || file.format === 'arrow') return reason;
    marker.file(index);
    await markLines(file, marker, false);
    return `it was searched only as plain text: ${reason}`;
  }
}

async function markRows(file: DataFile, marker: ContentMarker): Promise<string | undefined> {
  let brokenLine: number | undefined;
  let strings = 0;
  for await (const piece of readContentPieces(file)) {
    marker.row(piece);
    if (piece.isBroken) brokenLine ??= piece.line;
    else if (typeof piece.value === 'string') strings += 1;
  }
  if (strings > 1) await markListedStrings(file, marker, 'line');
  return brokenLine ? `line ${brokenLine} is not JSON, and such rows were searched only as plain text` : undefined;
}

function reasonFor(error: unknown): string {
  // Failing to write the prints is not the content's fault.
  if ((error as NodeJS.ErrnoException).syscall === 'write') throw error;
  return (error as NodeJS.ErrnoException).syscall ? `it cannot be read (${errnoOf(error)})` : messageOf(error);
}
