import { pipeline } from 'node:stream';
import { CsvError, type Info, type Options, parse } from 'csv-parse';
import { parse as parseWhole } from 'csv-parse/sync';
import { CHUNK_BYTES } from '../../archives/inflate.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import { MAX_ROW_CHARACTERS } from '../../contract/limits.ts';
import { lineBreaksIn } from '../../formats/encoding.ts';
import type { DataFile } from './data-file.ts';
import { inWholeLines, readText, rowTooLong } from './text.ts';

export interface TableRecord {
  /** Records above the header are a `title`. */
  kind: 'title' | 'header' | 'row';
  cells: string[];
  /** As the file has it. */
  text: string;
  line: number;
}

const DELIMITERS = [',', ';', '\t', '|'];
const RECORDS_TO_JUDGE_BY = 50;
const TOLERANT: Options = { record_delimiter: '\n', relax_quotes: true, relax_column_count: true };

/** Every record of a CSV or TSV file, blank ones included. Given a `width`, it has so many columns and no header. */
export async function* readTable(
  file: DataFile,
  isPromptColumn: (name: string) => boolean,
  width?: number,
): AsyncGenerator<TableRecord> {
  const { delimiter, headerIndex, isPadded } = width ? headlessLayoutOf(file, width) : layoutOf(file, isPromptColumn);
  const parser = parse({
    ...TOLERANT,
    delimiter,
    ltrim: isPadded,
    raw: true,
    max_record_size: MAX_ROW_CHARACTERS,
  });
  let [index, line] = [0, 1];
  try {
    for await (const { record, raw: text } of pipeline(boundedText(file, parser.info), parser, () => {})) {
      const cells: string[] = isPadded ? record.map((cell: string) => cell.replace(/ +$/, '')) : record;
      const lineBreaks = lineBreaksIn(text);
      if (lineBreaks > 1 && hasSwallowedLines(record, text)) throw strayQuote(`${file.name}:${line}`);
      yield { kind: index < headerIndex ? 'title' : index > headerIndex ? 'row' : 'header', cells, text, line };
      index += 1;
      line += lineBreaks;
    }
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    // The parser may be ahead of the records that have been handed on.
    const place = `${file.name}:${Math.max(line, Number(error.lines) - lineBreaksIn(String(error.raw).slice(0, -1)))}`;
    throw error.code === 'CSV_MAX_RECORD_SIZE' ? rowTooLong(place) : strayQuote(place);
  }
}

/** The parser's own limit leaves out delimiters, so a row of nothing else would grow without end. */
async function* boundedText(file: DataFile, progress: Info): AsyncGenerator<string> {
  let [records, characters, line] = [0, 0, 1];
  for await (const text of inWholeLines(readText(file))) {
    if (text.length > MAX_ROW_CHARACTERS && !text.endsWith('\n')) throw rowTooLong(`${file.name}:${line}`);
    // A row may also be many lines, with quotes around their ends.
    if (progress.records > records) [records, characters] = [progress.records, 0];
    if (characters > MAX_ROW_CHARACTERS + CHUNK_BYTES) throw rowTooLong(`${file.name}:${line}`);
    characters += text.length;
    line += lineBreaksIn(text);
    yield text;
  }
}

export function filledCells(cells: string[]): number {
  return cells.filter((cell) => cell.trim()).length;
}

/** The header is the first record that names a prompt column, or else the first that is as wide as most are. */
function layoutOf(file: DataFile, isPromptColumn: (name: string) => boolean) {
  const layouts = readingsOf(file).map(({ delimiter, records }) => {
    const widths = records.map(filledCells);
    const usualWidth = widths.filter(Boolean).sort((a, b) => b - a)[widths.filter(Boolean).length >> 1] ?? 0;
    const namesPrompt = (cells: string[]) => cells.some((cell) => isPromptColumn(cell.replaceAll('"', '')));
    // A title may be just the word "Question", and a header may have just one column.
    const named = [2, 1].map((least) =>
      records.findIndex((cells) => namesPrompt(cells) && filledCells(cells) >= least),
    );
    const namedIndex = named.find((index) => index >= 0);
    const headerIndex = namedIndex ?? widths.findIndex((width) => width >= usualWidth);
    const header = records[headerIndex] ?? [];
    const rank = (namedIndex === undefined ? 0 : 1000) + filledCells(header);
    return { delimiter, headerIndex, isPadded: header.some((cell) => /^ +\S|\S +$/.test(cell)), rank };
  });
  return layouts.reduce((best, layout) => (layout.rank > best.rank ? layout : best));
}

/** The first records of a table that has no header, cut by the delimiter that most often gives one width above 1. */
export function openingRecords(file: DataFile): string[][] {
  const readings = readingsOf(file).map(({ records }) => {
    const filled = records.filter(filledCells);
    const widths = filled.map(({ length }) => length).sort((a, b) => a - b);
    const usual = filled.filter(({ length }) => length === widths[widths.length >> 1]);
    return { usual, rank: (usual[0]?.length ?? 0) > 1 ? usual.length / filled.length : 0.5 };
  });
  return readings.reduce((best, reading) => (reading.rank > best.rank ? reading : best)).usual;
}

function headlessLayoutOf(file: DataFile, width: number) {
  const layouts = readingsOf(file).map(({ delimiter, records }) => {
    const fitting = records.filter((cells) => cells.length === width || filledCells(cells) === width);
    // If no delimiter gives that width, the one that cuts most rows at all makes the truest error.
    const rank = RECORDS_TO_JUDGE_BY * fitting.length + records.filter(({ length }) => length > 1).length;
    const isPadded = width > 1 && fitting.length > 0 && fitting.every((cells) => cells.at(-1)?.startsWith(' '));
    return { delimiter, headerIndex: -1, isPadded, rank };
  });
  return layouts.reduce((best, layout) => (layout.rank > best.rank ? layout : best));
}

/** The file's first records under each delimiter, the likeliest first. */
function readingsOf({ head, extension }: DataFile): { delimiter: string; records: string[][] }[] {
  return (extension === '.tsv' ? ['\t', ...DELIMITERS] : DELIMITERS).map((delimiter) => ({
    delimiter,
    records: parseWhole(head, { ...TOLERANT, delimiter, to: RECORDS_TO_JUDGE_BY, skip_records_with_error: true }),
  }));
}

/** A quote inside a line is tolerated, but one that opens a cell by accident would join rows in silence. */
function hasSwallowedLines(cells: string[], text: string): boolean {
  return cells.some((cell) => cell.includes('\n') && !text.includes(`"${cell.replaceAll('"', '""')}"`));
}

function strayQuote(place: string): TrainplaneError {
  return new TrainplaneError(
    'invalid_input',
    `${place}: a cell starts with a quote and does not end with one. Put the cell in quotes, and double those in it.`,
  );
}
