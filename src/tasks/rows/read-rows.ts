import { messageOf, TrainplaneError } from '../../contract/errors.ts';
import { isJsonObject, parseJsonAsWritten } from '../../contract/json.ts';
import { MAX_ROW_CHARACTERS } from '../../contract/limits.ts';
import { lineBreaksIn } from '../../formats/encoding.ts';
import { type Declared, mayHold } from '../columns/columns.ts';
import type { Note, Row } from '../columns/row.ts';
import { type DataFile, openDataFile } from '../formats/data-file.ts';
import { readJsonDocument, readJsonLines } from '../formats/json.ts';
import type { JsonPiece } from '../formats/json-splitter.ts';
import { readParquet } from '../formats/parquet.ts';
import { requireShape, rowTooLong } from '../formats/text.ts';
import { tableRows } from './table-rows.ts';

/** Streams the rows of a task file. `name` is how messages call it. No row is ever skipped in silence. */
export async function* readRows(path: string, name: string, declared: Declared, note: Note): AsyncGenerator<Row> {
  const onEncoding = (encoding: string) => declared.encoding ?? note(encodingNotice(encoding), name);
  const file = { ...(await openDataFile(path, name, declared.encoding)), onEncoding };
  if (/^\s*```/.test(file.head)) {
    throw new TrainplaneError('invalid_input', `${name} is in a Markdown code fence. Remove the lines with \`\`\`.`);
  }
  switch (file.format) {
    case 'jsonl':
      for await (const piece of readJsonLines(file)) yield parseRow(piece, name);
      return;
    case 'parquet': {
      let line = 0;
      for await (const columns of readParquet(file)) {
        const place = `${name}:${++line}`;
        if (charactersIn(columns) > MAX_ROW_CHARACTERS) throw rowTooLong(place);
        yield { place, line, columns };
      }
      return;
    }
    case 'json':
      return yield* documentRows(file, declared);
    case 'table':
      return yield* tableRows(file, declared, note);
    case 'text':
      return yield* /^\s*[[{]/.test(file.head) ? documentRows(file, declared) : tableRows(file, declared, note);
    default:
      throw new TrainplaneError(
        'invalid_input',
        nulProblem(file) ??
          `${name} is not JSON Lines, JSON, CSV, TSV or Parquet. Save it as one of them (in Excel, "CSV UTF-8").`,
      );
  }
}

function encodingNotice(encoding: string): string {
  const remedy = encoding.startsWith('utf-16')
    ? ''
    : `. That is a guess: if the text looks right, write "encoding: ${encoding}" under "tasks", and if not, name the right one`;
  return `this file is not UTF-8, and was read as ${encoding.toUpperCase()}${remedy}`;
}

/** No more than it has as JSON. */
function charactersIn(value: unknown): number {
  if (typeof value === 'string') return value.length;
  const parts = Array.isArray(value) ? value : isJsonObject(value) ? Object.values(value) : [];
  return parts.reduce((sum: number, part) => sum + charactersIn(part), 1);
}

/** One stray NUL makes a text file look binary. */
function nulProblem({ name, head }: DataFile): string | undefined {
  if (/[^\P{Cc}\0\t\n]|\uFFFD/u.test(head) || !head.includes('\0')) return undefined;
  return `${name}:${1 + lineBreaksIn(head.slice(0, head.indexOf('\0')))}: there is a NUL character here. Remove it.`;
}

/** In an object around the rows, the one list of objects holds them, and all else describes the file. */
async function* documentRows(file: DataFile, declared: Declared): AsyncGenerator<Row> {
  let list: string | undefined;
  let listOfRows: string | undefined;
  let isWrapped = false;
  let skipped: JsonPiece | undefined;
  for await (const piece of readJsonDocument(file, (column) => mayHold('prompt', column, declared))) {
    if (piece.kind === 'open') isWrapped ||= piece.text === '{';
    if (piece.kind === 'list') [list, skipped] = [piece.text.replace(/\s*:\s*\[$/, ''), undefined];
    // Parsed only so that rows cannot hide in a member that is broken.
    if (piece.kind === 'member') parseRow({ ...piece, text: `{${piece.text}}` }, file.name);
    if (piece.kind !== 'row') continue;
    if (list !== listOfRows && !piece.text.startsWith('{')) {
      skipped ??= piece;
      continue;
    }
    listOfRows ??= list;
    if (list !== listOfRows) {
      throw new TrainplaneError(
        'invalid_input',
        `${file.name}:${piece.line}: the tasks could be under ${listOfRows} or ${list}. Give each list a file of its own.`,
      );
    }
    yield parseRow(skipped ?? piece, file.name);
  }
  if (isWrapped && !listOfRows) {
    throw new TrainplaneError(
      'invalid_input',
      `${file.name} has no list of tasks. Write it as [{"prompt": ...}, ...]; from pandas, with orient="records".`,
    );
  }
}

function parseRow({ text, line }: JsonPiece, name: string): Row {
  requireShape(text, `${name}:${line}`);
  let columns: unknown;
  try {
    columns = parseJsonAsWritten(text);
  } catch (error) {
    const position = Number(/position (\d+)/.exec(messageOf(error))?.[1] ?? 0);
    throw new TrainplaneError(
      'invalid_input',
      `${name}:${line + lineBreaksIn(text.slice(0, position))}: this is not JSON (${messageOf(error)}). ` +
        'Each row is one object, with straight double quotes, and no comment or trailing comma.',
    );
  }
  if (isJsonObject(columns)) return { place: `${name}:${line}`, line, columns };
  throw new TrainplaneError(
    'invalid_input',
    `${name}:${line}: this row is not an object. Write it as {"prompt": ...}.`,
  );
}
