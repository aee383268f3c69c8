import { createReadStream } from 'node:fs';
import { extname } from 'node:path';
import { errnoOf, messageOf, TrainplaneError } from '../contract/errors.ts';
import { isJsonObject, type JsonObject, parseJsonAsWritten } from '../contract/json.ts';
import { encodingOf } from '../contract/text-encoding.ts';

const MAX_ROW_CHARACTERS = 16 * 1024 * 1024;
const OTHER_FORMATS = ['.csv', '.tsv', '.parquet', '.gz', '.xlsx', '.arrow'];
const FORMAT_RULE = 'Task files are JSON Lines: one JSON object on each line.';

export interface Row {
  /** `file:line`, for messages. */
  place: string;
  columns: JsonObject;
}

/** Streams the rows of a task file. `name` is how messages call it. No row is ever skipped in silence. */
export async function* readRows(path: string, name: string): AsyncGenerator<Row> {
  if (OTHER_FORMATS.includes(extname(name).toLowerCase())) {
    throw new TrainplaneError('invalid_input', `${name} is in a format that cannot be read. ${FORMAT_RULE}`);
  }
  let lineNumber = 0;
  for await (const line of readLines(path, name)) {
    lineNumber += 1;
    // trim() also removes the byte-order marks that joining files leaves in the middle.
    const text = line.trim();
    if (text) yield parseRow(text, `${name}:${lineNumber}`);
  }
}

function parseRow(text: string, place: string): Row {
  if (text.startsWith('['))
    throw new TrainplaneError('invalid_input', `${place}: this is a JSON array. ${FORMAT_RULE}`);
  let columns: unknown;
  try {
    columns = parseJsonAsWritten(text);
  } catch (error) {
    throw new TrainplaneError('invalid_input', `${place}: this is not JSON (${messageOf(error)}). ${FORMAT_RULE}`);
  }
  if (!isJsonObject(columns)) throw new TrainplaneError('invalid_input', `${place}: not an object. ${FORMAT_RULE}`);
  return { place, columns };
}

async function* readLines(path: string, name: string): AsyncGenerator<string> {
  let partial = '';
  for await (const text of readText(path, name)) {
    // A final "\r" stays in the partial line, in case the next chunk starts with its "\n".
    const lines = (partial + text).split(/\r*\n|\r(?=[^\r\n])/);
    partial = lines.pop() ?? '';
    if (partial.length > MAX_ROW_CHARACTERS) {
      throw new TrainplaneError('too_large', `${name} has a line of over 16 million characters. ${FORMAT_RULE}`);
    }
    yield* lines;
  }
  yield partial;
}

async function* readText(path: string, name: string): AsyncGenerator<string> {
  let decoder: InstanceType<typeof TextDecoder> | undefined;
  try {
    for await (const chunk of createReadStream(path, { highWaterMark: 1024 * 1024 })) {
      decoder ??= new TextDecoder(encodingOf(chunk), { fatal: true });
      yield decoder.decode(chunk, { stream: true });
    }
    yield decoder?.decode() ?? '';
  } catch (error) {
    if (errnoOf(error) !== 'ERR_ENCODING_INVALID_ENCODED_DATA') throw error;
    throw new TrainplaneError('invalid_input', `${name} is neither UTF-8 nor UTF-16 text. Save it as UTF-8.`);
  }
}
