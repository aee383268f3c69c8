import { formatDuration } from '../../text/duration.ts';

type Cell = string | number | null | undefined;

/** Aligned columns, with the rows' keys as their header. `ifEmpty` should name the command that adds a row. */
export function table(rows: Record<string, Cell>[], ifEmpty: string): string {
  const [first] = rows;
  if (!first) return ifEmpty;
  const header = Object.keys(first).map((key) => key.toUpperCase());
  return align([header, ...rows.map((row) => Object.values(row).map((cell) => String(cell ?? '-')))]);
}

/** One labelled value to a line. Those with no value are left out. */
export function facts(values: Record<string, Cell>): string {
  const given = Object.entries(values).filter(([, value]) => value !== null && value !== undefined && value !== '');
  return align(given.map(([label, value]) => [label, String(value)]));
}

/** A line for each check. Further lines of a message are indented under its first. */
export function checklist(checks: { status: string; name: string; message: string }[]): string {
  return align(
    checks.flatMap(({ status, name, message }) =>
      message.split('\n').map((line, at) => (at ? ['', '', line] : [status, name, line])),
    ),
  );
}

export function ago(time: string): string {
  return `${formatDuration(Math.max(0, Date.now() - Date.parse(time)) / 1000)} ago`;
}

/** A number such as 1e20 is sent with all its digits, and so arrives as a bigint. */
export function round(value: number | bigint): string {
  return String(Number(Number(value).toPrecision(4)));
}

export function span([low, high]: [number, number]): string {
  return `${round(low)} to ${round(high)}`;
}

export function oneLine(text: string): string {
  return text.replace(/\s/g, ' ');
}

export function count(amount: number, noun: string): string {
  return `${amount.toLocaleString('en')} ${noun}${amount === 1 ? '' : 's'}`;
}

/** For what a model or a job wrote, which must not get to steer the terminal. */
export function inert(text: string): string {
  return text.replace(/[^\P{Cc}\n\t]/gu, '\uFFFD');
}

function align(rows: string[][]): string {
  const widths = (rows[0] ?? []).map((_, column) =>
    rows.reduce((widest, row) => Math.max(widest, row[column]?.length ?? 0), 0),
  );
  return rows
    .map((row) =>
      inert(
        row
          .map((cell, column) => cell.padEnd(widths[column] ?? 0))
          .join('  ')
          .trimEnd(),
      ),
    )
    .join('\n');
}
