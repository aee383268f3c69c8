import { isJsonObject, parseJson } from '../../contract/json.ts';
import { MAX_ROW_CHARACTERS } from '../../contract/limits.ts';
import { isChat } from '../columns/chat.ts';
import type { DataFile } from './data-file.ts';
import { type JsonPiece, JsonSplitter } from './json-splitter.ts';
import { inWholeLines, linesOf, readText, rowTooLong } from './text.ts';

/** The lines of a JSON Lines file that are not blank. */
export async function* readJsonLines(file: DataFile): AsyncGenerator<JsonPiece> {
  let line = 0;
  for await (const chunk of inWholeLines(readText(file))) {
    for (const written of linesOf(chunk)) {
      line += 1;
      if (written.length > MAX_ROW_CHARACTERS) throw rowTooLong(`${file.name}:${line}`);
      // trim() also removes the byte-order marks that joining files leaves in the middle.
      const text = written.trim();
      if (text) yield { kind: 'row', text, line };
    }
  }
}

/** A list of rows, rows one after another, or an object around lists of rows. */
export async function* readJsonDocument(
  file: DataFile,
  isPromptColumn: (name: string) => boolean,
): AsyncGenerator<JsonPiece> {
  const splitter = new JsonSplitter(file.name, isWrapper(file, isPromptColumn));
  for await (const chunk of readText(file)) yield* splitter.push(chunk);
  yield* splitter.end();
}

function isWrapper({ name, head }: DataFile, isPromptColumn: (name: string) => boolean): boolean {
  if (!head.trimStart().startsWith('{')) return false;
  try {
    const [first, second] = new JsonSplitter(name, false).push(head);
    if (!first) return true;
    const value = second ? undefined : parseJson(first.text);
    const holdsPrompt = ([key, held]: [string, unknown]) =>
      isPromptColumn(key) && (typeof held === 'string' || isChat(held) || (isJsonObject(held) && 'input' in held));
    return isJsonObject(value) && !Object.entries(value).some(holdsPrompt);
  } catch {
    // Reading it as a row reports the fault, with its place.
    return false;
  }
}
