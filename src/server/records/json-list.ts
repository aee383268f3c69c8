import { isJsonObject, stringifyJson } from '../../contract/json.ts';
import { KIB } from '../../contract/limits.ts';

const CHUNK_CHARACTERS = 64 * KIB;
/** Deep enough to write each of an episode's steps by itself. */
const LEVELS = 2;
/** A longer list has small items, and a piece for each would take more memory than its text. */
const MOST_ITEMS = 10_000;

/** Some of a row's JSON: punctuation, and then perhaps a value. */
type Piece = [text: string, value?: unknown];

/**
 * The text of one JSON list, in chunks. Nothing comes before the first row, so a failure to read it is a usual error.
 * It empties each portion, so that a row is freed before the next is read.
 */
export async function* asJsonList<Row>(
  portions: AsyncIterable<Row[]>,
  itemOf: (row: Row) => unknown,
): AsyncGenerator<string> {
  // A generator keeps every value that it has held, so it is given only a stack, which is empty by the next row.
  const takeStack = (rows: Row[], levels: number) => piecesOf('', itemOf(rows.shift() as Row), levels).reverse();
  let [chunk, separator] = ['[', ''];
  for await (const rows of portions) {
    // Only a portion of one row can be large.
    const levels = rows.length === 1 ? LEVELS : 0;
    while (rows.length > 0) {
      chunk += separator;
      separator = ',';
      for (const stack = takeStack(rows, levels); stack.length > 0; ) {
        chunk += textOf(stack.pop() as Piece);
        if (chunk.length < CHUNK_CHARACTERS) continue;
        yield chunk;
        chunk = '';
      }
    }
  }
  yield `${chunk}]`;
}

/** As one string, a large value's JSON would take several times its size to send. */
function piecesOf(before: string, value: unknown, levels: number): Piece[] {
  const comma = (index: number) => (index > 0 ? ',' : '');
  if (levels > 0 && Array.isArray(value) && value.length <= MOST_ITEMS)
    return [[`${before}[`], ...value.flatMap((item, index) => piecesOf(comma(index), item, levels - 1)), [']']];
  if (levels === 0 || !isJsonObject(value)) return [[before, value]];
  const fields = Object.entries(value)
    .filter(([, item]) => item !== undefined)
    .flatMap(([key, item], index) => piecesOf(`${comma(index)}${JSON.stringify(key)}:`, item, levels - 1));
  return [[`${before}{`], ...fields, ['}']];
}

function textOf([text, value]: Piece): string {
  return value === undefined ? text : text + stringifyJson(value);
}
