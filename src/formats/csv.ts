type Cell = string | number | null | undefined;

/** With no newline at the end. */
export function toCsv(rows: Cell[][]): string {
  return rows.map((row) => row.map(cellOf).join(',')).join('\n');
}

function cellOf(cell: Cell): string {
  if (typeof cell !== 'string') return String(cell ?? '');
  // A spreadsheet would run text that starts like a formula.
  const text = cell.replace(/^(?:[\t\r]|\s*[=+\-@])/, "'$&");
  return /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}
