import { TrainplaneError } from '../../contract/errors.ts';
import { type Declared, isUsualPromptColumn, mayHold } from '../columns/columns.ts';
import { plainName } from '../columns/plain-name.ts';
import type { Note, Row } from '../columns/row.ts';
import type { DataFile } from '../formats/data-file.ts';
import { filledCells, readTable } from '../formats/table.ts';
import { requireHeader } from './headless.ts';

/** How a spreadsheet is told to keep the zeros of 007. */
const TEXT_FORMULA = /^="([^"]*)"$/;
/** What a spreadsheet makes of 1/2, of an integer with many digits, and of a cell that starts with "=" or "-". */
const REWRITTEN =
  /^(?:\d\d?-(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)|\d\d?月\d\d?日|\d[.,]\d+E\+[1-9]\d|#(?:NAME\?|VALUE!|REF!|DIV\/0!))$/;

/** The rows of a CSV or TSV file. Every cell is text, so nothing about it changes. */
export async function* tableRows(file: DataFile, declared: Declared, note: Note): AsyncGenerator<Row> {
  const isPromptOrAnswer = (name: string) => mayHold('prompt', name, declared) || mayHold('answer', name, declared);
  const titles: { place: string; width: number }[] = [];
  const isPrompt = (name: string) => mayHold('prompt', name, declared);
  let header = declared.columns ?? [];
  let leastCells = header.findLastIndex(isPromptOrAnswer) + 1;
  let headerLine: number | undefined;
  for await (const { kind, cells, line } of readTable(file, isPrompt, declared.columns?.length)) {
    const place = `${file.name}:${line}`;
    if (kind === 'title') titles.push({ place, width: filledCells(cells) });
    else if (kind === 'header') {
      // An option of some task may be the word "input", which would make that task the header.
      const isAmongRows = titles.some(({ width }) => width >= Math.max(2, filledCells(cells)));
      if (isAmongRows || !cells.some(isPrompt)) requireHeader(file, cells);
      [header, headerLine] = [headerOf(cells, place), line];
      leastCells = header.findLastIndex(isPromptOrAnswer) + 1;
      for (const title of titles.filter(({ width }) => width >= Math.max(2, filledCells(header)))) {
        note(`this is above the header, on line ${line}, so it is left out`, title.place);
      }
    } else if (header.every((name, index) => name === cells[index]?.trim())) {
      note('the header is repeated here, and is left out', place);
    } else if (declared.columns && line === 1 && isUsualPromptColumn(cells[header.findIndex(isPrompt)] ?? '')) {
      note('this is a header, and is left out, since "columns" names the columns', place);
    } else if (filledCells(cells) > 0) {
      if (cells.length < leastCells || filledCells(cells.slice(header.length)) > 0)
        throw misfit(cells, `${declared.columns ? '"columns" names' : 'the header has'} ${header.length}`, place);
      if (declared.columns && header.length > 1 && filledCells(cells) === 1)
        note('only one cell is filled here, and it is taken for a task; if it is a title, remove it', place);
      if (cells.some((cell, index) => REWRITTEN.test(cell) && isPromptOrAnswer(header[index] ?? ''))) {
        note(
          'a spreadsheet seems to have made a date, a rounded number or an error of a cell; format it as text',
          place,
        );
      }
      const named = header.map((name, index) => [name, (cells[index] ?? '').replace(TEXT_FORMULA, '$1')]);
      yield { place, line, headerLine, columns: Object.fromEntries(named.filter(([name]) => name)) };
    }
  }
}

/** A column with no name, such as the index that pandas writes, is no part of a task. */
function headerOf(cells: string[], place: string): string[] {
  const names = cells.map((cell) => cell.trim());
  const twice = names.find((name, index) => name && names.map(plainName).indexOf(plainName(name)) < index);
  if (twice) throw new TrainplaneError('invalid_input', `${place}: two columns are called "${twice}". Rename one.`);
  return names.slice(0, names.findLastIndex(Boolean) + 1);
}

function misfit(cells: string[], expected: string, place: string): TrainplaneError {
  return new TrainplaneError(
    'invalid_input',
    `${place}: this row has ${cells.length} ${cells.length === 1 ? 'cell' : 'cells'}, but ${expected}. ` +
      'If it is a task, put quotes around each cell that has a separator or a line break in it. ' +
      'If it is not, remove it.',
  );
}
