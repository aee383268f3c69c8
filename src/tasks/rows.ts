import { extname } from 'node:path';
import { messageOf, TrainplaneError } from '../contract/errors.ts';
import { isJsonObject, type JsonObject, parseJsonAsWritten } from '../contract/json.ts';
import { openDataFile } from './formats/data-file.ts';
import { readJsonLines } from './formats/json.ts';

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
  for await (const { text, line } of readJsonLines(await openDataFile(path, name)))
    yield parseRow(text, `${name}:${line}`);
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
