// Marks what is read as running text, in which a task may go on from one line to the next.
import { CHUNK_BYTES } from '../../archives/inflate.ts';
import type { DataFile } from '../formats/data-file.ts';
import { inWholeLines, linesOf, readText } from '../formats/text.ts';
import { readContentPieces } from './content-rows.ts';
import type { ContentMarker } from './marks.ts';
import { type Line, unwrappedPassages } from './unwrap.ts';

const LISTS = ['.txt', ''];
const SOURCE_CODE = ['.py', '.js', '.mjs', '.cjs', '.ts'];
/** The quotes between two string literals that are joined across a line break. */
const JOINT = /(?<!["'])["'][ +\\]*\n[ \t+]*[fr]?["'](?!["'])/g;
/** This much of a chunk is read again with the next, for a passage that lies in both. */
const OVERLAP_CHARACTERS = 32 * 1024;

export async function markLines(file: DataFile, marker: ContentMarker, fatal = true): Promise<void> {
  let number = 1;
  for await (const chunk of inWholeLines(readText(file, fatal))) {
    for (const line of linesOf(SOURCE_CODE.includes(file.extension) ? chunk.replace(JOINT, '\n') : chunk)) {
      marker.line(number, line, LISTS.includes(file.extension));
      if (line.endsWith('\n')) number += 1;
    }
  }
  await markUnwrapped(file, marker);
}

/**
 * The strings of a list in a JSON document are each a row, and may also be the lines of one text. The filter has them
 * numbered by `piece`, since it removes rows and a line may hold many.
 */
export async function markListedStrings(file: DataFile, marker: ContentMarker, by: 'line' | 'piece'): Promise<void> {
  let isInList = false;
  let hasList = false;
  for await (const item of listedStrings(file, by)) {
    if (item) {
      if (isInList) hasList = true;
      else marker.restart();
      marker.line(item.number, item.text, false);
    }
    isInList = item !== undefined;
  }
  if (hasList) await markUnwrappedStrings(listedStrings(file, by), marker);
}

/** A piece that is not a string is undefined, and ends a list. */
async function* listedStrings(file: DataFile, by: 'line' | 'piece'): AsyncGenerator<Line | undefined> {
  let index = 0;
  for await (const { value, line } of readContentPieces(file)) {
    yield typeof value === 'string' ? { number: by === 'line' ? line : index, text: value } : undefined;
    index += 1;
  }
}

async function markUnwrappedStrings(items: AsyncIterable<Line | undefined>, marker: ContentMarker): Promise<void> {
  let lines: Line[] = [];
  let unmarked = 0;
  const markAndKeep = (characters: number) => {
    for (const passage of unmarked > 0 ? unwrappedPassages(lines.map(({ text }) => text).join('\n'), 0) : []) {
      marker.restart();
      for (const { number, text } of passage) marker.line(lines[number]?.number ?? 0, text, false);
    }
    let from = lines.length;
    for (let kept = 0; from > 0 && kept < characters; ) kept += (lines[--from]?.text.length ?? 0) + 1;
    [lines, unmarked] = [lines.slice(from), 0];
  };
  for await (const item of items) {
    if (!item) {
      markAndKeep(0);
      continue;
    }
    for (const text of item.text.trimEnd().split('\n')) lines.push({ number: item.number, text });
    unmarked += item.text.length + 1;
    if (unmarked > CHUNK_BYTES) markAndKeep(OVERLAP_CHARACTERS);
  }
  markAndKeep(0);
}

async function markUnwrapped(file: DataFile, marker: ContentMarker): Promise<void> {
  let [overlap, firstLine] = ['', 1];
  for await (const chunk of inWholeLines(readText(file, false))) {
    const text = overlap + chunk;
    for (const passage of unwrappedPassages(text, firstLine)) {
      marker.restart();
      for (const line of passage) marker.line(line.number, line.text, false);
    }
    const cut = Math.max(0, text.length - OVERLAP_CHARACTERS);
    firstLine += text.slice(0, cut).split('\n').length - 1;
    overlap = text.slice(cut);
  }
}
