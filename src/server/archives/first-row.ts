// Reads a file's first row as Hugging Face's `datasets` would. Our readers of task files forgive more than a trainer does.
import { join } from 'node:path';
import { parse as parseCsv } from 'csv-parse/sync';
import { CHUNK_BYTES, isGzipped } from '../../archives/inflate.ts';
import { isJsonObject, type JsonObject, parseJson } from '../../contract/json.ts';
import type { RowFile } from '../../recipes/recipe.ts';
import type { RowFormat } from '../../recipes/row-formats.ts';
import { readArrow } from '../../tasks/formats/arrow.ts';
import { JsonSplitter } from '../../tasks/formats/json-splitter.ts';
import { readText, requireShape, type Source } from '../../tasks/formats/text.ts';

type Columns = RowFile['columns'];

const MOST_COLUMNS = 1000;

const READERS: Record<RowFormat, (source: Source) => Promise<Columns>> = {
  json: jsonColumns,
  csv: csvColumns,
  parquet: parquetColumns,
  arrow: arrowColumns,
};

/** A file that cannot be read here has no known columns, and is left for the trainer to judge. */
export async function firstRowOf(root: string, name: string, format: RowFormat): Promise<Omit<RowFile, 'path'>> {
  const path = join(root, name);
  let encoding: string | undefined;
  const source: Source = { path, name, gzipped: await isGzipped(path), onEncoding: (found) => (encoding = found) };
  const columns = await READERS[format](source).catch(() => undefined);
  return { columns: Object.keys(columns ?? {}).length <= MOST_COLUMNS ? columns : undefined, encoding };
}

async function jsonColumns(source: Source): Promise<Columns> {
  const splitter = new JsonSplitter(source.name, false);
  for await (const chunk of readText(source)) {
    for (const { kind, text } of splitter.push(chunk)) {
      if (kind !== 'row') continue;
      requireShape(text, source.name);
      const row = parseJson(text);
      if (typeof row === 'string') return { text: 'text' };
      return isJsonObject(row) ? kindsIn(row) : undefined;
    }
  }
  return [...splitter.end()].length === 0 ? {} : undefined;
}

async function csvColumns(source: Source): Promise<Columns> {
  let head = '';
  for await (const text of readText(source)) {
    head += text;
    if (head.length > CHUNK_BYTES) break;
  }
  const options = { to: 2, skip_empty_lines: true, relax_quotes: true, relax_column_count: true };
  const [header = [], cells = []]: string[][] = parseCsv(head, options);
  // pandas takes these for booleans and numbers.
  const kindOf = (cell = '') => (/^\s*(true|false|[\d.]*)\s*$/i.test(cell) ? 'other' : 'text');
  return Object.fromEntries(header.map((name, index) => [name, kindOf(cells[index])]));
}

async function parquetColumns({ path }: Source): Promise<Columns> {
  const { asyncBufferFromFile, parquetMetadataAsync, parquetSchema } = await import('hyparquet');
  const { children } = parquetSchema(await parquetMetadataAsync(await asyncBufferFromFile(path)));
  const kindOf = (type = '') => (type === 'UTF8' ? 'text' : type === 'LIST' ? 'list' : 'other');
  return Object.fromEntries(children.map(({ element }) => [element.name, kindOf(element.converted_type)]));
}

async function arrowColumns(source: Source): Promise<Columns> {
  // A column of `datasets`' own Json type is stored as text, so a value does not tell what the trainer will get.
  for await (const row of readArrow(source)) return Object.fromEntries(Object.keys(row).map((name) => [name, 'other']));
  return {};
}

function kindsIn(row: JsonObject): Columns {
  const kindOf = (value: unknown) => (typeof value === 'string' ? 'text' : Array.isArray(value) ? 'list' : 'other');
  return Object.fromEntries(Object.entries(row).map(([name, value]) => [name, kindOf(value)]));
}
