/** A column's name without its case, spacing and Unicode form. */
export function plainName(column: string): string {
  if (/^[a-z_]*$/.test(column)) return column;
  return column
    .normalize('NFKC')
    .replace(/\p{Cf}/gu, '')
    .trim()
    .toLowerCase()
    .replace(/[\s-]+/g, '_');
}
