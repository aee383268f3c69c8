import { stringify } from 'csv-stringify/sync';

type Cell = string | number | null | undefined;

/** With no newline at the end. */
export function toCsv(rows: Cell[][]): string {
  // Some spreadsheets also split a row at semicolons and tabs.
  return stringify(rows, { eof: false, quoted_match: /[;\t]/, cast: { string: withoutFormula } });
}

/** A spreadsheet would run text that starts like a formula. The library's own guard misses one that follows a space. */
function withoutFormula(text: string): string {
  return text.replace(/^(?:[\t\r]|\s*[=+\-@])/, "'$&");
}
