import { createWriteStream } from 'node:fs';
import { rename, rm } from 'node:fs/promises';
import { PassThrough } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { createGzip } from 'node:zlib';
import { TrainplaneError } from '../../contract/errors.ts';
import { type DataFile, openDataFile } from '../formats/data-file.ts';
import { linesOf, readText } from '../formats/text.ts';
import { type ContentPiece, readContentPieces } from './content-rows.ts';
import { ContentMarker } from './marks.ts';
import { Matcher } from './matcher.ts';
import { markLines, markListedStrings } from './running-text.ts';
import { TaskIndex } from './task-index.ts';

export interface Filtered {
  kept: number;
  removed: number;
}

/** The name that suits a file's filtered copy: its own, except that Parquet and Arrow become JSON Lines. */
export function filteredName(path: string): string {
  return path.replace(/\.(parquet|pq|arrows?|feather|ipc)(\.gz)?$/i, '.jsonl$2');
}

/** Copies a file, as UTF-8, without the rows or lines that hold the tasks. `into` may be the file itself. */
export async function filterFile(file: string, into: string, taskPrints: string): Promise<Filtered> {
  const index = await TaskIndex.load(taskPrints);
  const source = await openDataFile(file, file);
  if (['zip', 'tar', 'archive', 'binary'].includes(source.format)) {
    throw new TrainplaneError(
      'invalid_input',
      `${file} is not text, Parquet or Arrow, so it cannot be filtered. Unpack it.`,
    );
  }
  const tally = { kept: 0, removed: 0 };
  if (source.format !== 'text') {
    const pieces = keptPieces(source, index, tally);
    await save(source.format === 'json' ? asJsonDocument(pieces) : asLines(pieces), source, into);
    return tally;
  }
  // Removing lines brings others together, and they might make up a task.
  for (let text = source, before = -1; tally.removed > before; text = { ...source, path: into }) {
    [before, tally.kept] = [tally.removed, 0];
    await save(keptLines(text, index, tally), source, into);
  }
  return tally;
}

async function* keptPieces(file: DataFile, index: TaskIndex, tally: Filtered): AsyncGenerator<ContentPiece> {
  let matches = 0;
  const matcher = new Matcher(index, () => matches++);
  const marker = new ContentMarker(matcher);
  const hasStringRows = file.format === 'json' || file.format === 'jsonl';
  const inLists = await rowsWithTasks(index, async (lines) => hasStringRows && markListedStrings(file, lines, 'piece'));
  let number = 0;
  for await (const piece of readContentPieces(file)) {
    matches = inLists.has(number++) ? 1 : 0;
    marker.row(piece);
    matcher.endRow();
    if (matches > 0) tally.removed += 1;
    else if (piece.kind === 'row' || piece.kind === 'member') tally.kept += 1;
    if (matches === 0) yield piece;
    // The rows of a list still need something to be in.
    else if (piece.kind === 'list') yield { ...piece, text: () => `"removed ${tally.removed}": [` };
  }
}

async function* asLines(pieces: AsyncIterable<ContentPiece>): AsyncGenerator<string> {
  for await (const piece of pieces) yield piece.text().replace(/\n?$/, '\n');
}

async function* asJsonDocument(pieces: AsyncIterable<ContentPiece>): AsyncGenerator<string> {
  let [depth, separator] = [0, ''];
  for await (const { kind, text } of pieces) {
    yield (kind === 'close' ? '\n' : separator) + text();
    const opens = kind === 'open' || kind === 'list';
    depth += opens ? 1 : kind === 'close' ? -1 : 0;
    separator = opens || depth === 0 ? '\n' : ',\n';
  }
  yield '\n';
}

async function* keptLines(file: DataFile, index: TaskIndex, tally: Filtered): AsyncGenerator<string> {
  const removed = await rowsWithTasks(index, (marker) => markLines(file, marker));
  let [number, lineCount] = [1, 0];
  for await (const chunk of readText(file)) {
    for (const part of linesOf(chunk)) {
      lineCount = number;
      if (!removed.has(number)) yield part;
      if (part.endsWith('\n')) number += 1;
    }
  }
  tally.removed += removed.size;
  tally.kept = lineCount - removed.size;
}

async function rowsWithTasks(
  index: TaskIndex,
  mark: (marker: ContentMarker) => Promise<unknown>,
): Promise<Set<number>> {
  const rows = new Set<number>();
  const matcher = new Matcher(index, ({ firstRow, lastRow }) => {
    for (let row = firstRow; row <= lastRow; row++) rows.add(row);
  });
  await mark(new ContentMarker(matcher));
  matcher.endRow();
  return rows;
}

/** A failure leaves no half-written copy. */
async function save(text: AsyncIterable<string>, { gzipped }: DataFile, into: string): Promise<void> {
  const partial = `${into}.${process.pid}.partial`;
  try {
    await pipeline(text, gzipped ? createGzip() : new PassThrough(), createWriteStream(partial));
    await rename(partial, into);
  } finally {
    await rm(partial, { force: true });
  }
}
