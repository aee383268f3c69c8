import { TrainplaneError } from '../../contract/errors.ts';
import { letterOf } from '../choices/options.ts';
import { choicesLine, listLine, underTasks } from '../columns/manifest-lines.ts';
import { optionColumnsAmong } from '../columns/names.ts';
import type { DataFile } from '../formats/data-file.ts';
import { openingRecords } from '../formats/table.ts';

const NUMBER = /^[-+$]?\d[\d,./]*%?$/;
const LONGEST_NAME = 48;

/** A table's first row is a task. `columns` are names that fit its cells. */
export class NoHeader extends TrainplaneError {
  readonly columns: string[];

  constructor(name: string, columns: string[]) {
    const options = optionColumnsAmong(columns);
    const lines = [listLine('columns', columns), ...(options.length > 0 ? [choicesLine(options)] : [])];
    super(
      'invalid_input',
      `${name} has no header: its first row is a task. To name its columns, ${underTasks(lines)}\n`,
    );
    this.columns = columns;
  }
}

/** Refuses a table in which `header`, the best that it has, is a task like the rest. */
export function requireHeader(file: DataFile, header: string[]): void {
  const records = openingRecords(file).map((cells) => cells.map((cell) => cell.trim()));
  const [first = []] = records;
  // pandas numbers the columns that have no names.
  if (first.every((cell, index) => cell === String(index))) return;
  if (isTask(first, records) && isTask(header, records)) throw new NoHeader(file.name, namesFor(records));
}

function isTask(cells: string[], records: string[][]): boolean {
  const isLikeThoseBelow = (index: number, shape: RegExp) =>
    records.length > 1 && [cells, ...records].every((row) => shape.test(row[index] ?? ''));
  return cells.some(
    (cell, index) =>
      cell.length > LONGEST_NAME ||
      NUMBER.test(cell.trim()) ||
      /\s\S+\s.*[?.=]$|[？。]$|\p{sc=Han}{10}/u.test(cell.trim()) ||
      isLikeThoseBelow(index, /^[A-J]$/),
  );
}

/** The question is told by its question marks and its place, since the longest text may be a worked solution. */
function namesFor(records: string[][]): string[] {
  const columns = (records[0] ?? []).map((_, index) => records.map((cells) => cells[index] ?? ''));
  const share = (cells: string[], shape: RegExp) => cells.filter((cell) => shape.test(cell)).length / cells.length;
  const isProse = (cells: string[]) => share(cells, /\S\s+\S+\s+\S|[^\0-\x7f]{5}/) > 0.5;
  const firstOf = (...tests: ((cells: string[]) => boolean)[]) =>
    tests.map((test) => columns.findIndex(test)).find((index) => index >= 0) ?? 0;
  const question = firstOf(
    (cells) => share(cells, /[?？]/) > 0.5,
    isProse,
    (cells) => share(cells, NUMBER) < 1,
  );
  const after = columns.slice(question + 1);
  const letters = after.findLastIndex((cells) => share(cells, /^[A-J]$/) === 1);
  const short = columns.findLastIndex((cells, index) => index !== question && !isProse(cells));
  const isShortFitting = short > question || after.length === 0;
  const answer = letters >= 2 ? question + 1 + letters : isShortFitting ? short : columns.length - 1;
  const hasOptions = letters >= 2 || (answer - question > 3 && share(columns[answer] ?? [], /^\d$/) === 1);
  const context = columns.findLastIndex((cells, index) => index < question && index !== answer && isProse(cells));
  return columns.map((_, index) => {
    if (index === question) return 'question';
    if (index === answer) return 'answer';
    if (hasOptions && index > question && index < answer) return letterOf(index - question - 1);
    return index === context ? 'context' : `column_${index + 1}`;
  });
}
