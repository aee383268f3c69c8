import { type ReactNode, useEffect, useEffectEvent } from 'react';
import { toCsv } from '../../src/formats/csv.ts';
import { useAddress } from './address.ts';

export interface Column<Row> {
  title: string;
  cell(row: Row): ReactNode;
  /** `number` aligns right, `wide` is left out on a phone, and `pick` hides its title from sight. */
  kind?: string;
}

interface TableProps<Row> {
  label: string;
  rows: Row[];
  columns: Column<Row>[];
  keyOf(row: Row): string | number;
}

export function Table<Row>({ label, rows, columns, keyOf }: TableProps<Row>): ReactNode {
  return (
    <div className="table">
      <table aria-label={label}>
        <thead>
          <tr>
            {columns.map(({ title, kind }) => (
              <th key={title} scope="col" className={kind}>
                <span>{title}</span>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr key={keyOf(row)}>
              {columns.map(({ title, kind, cell }) => (
                <td key={title} className={kind}>
                  {cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

/** For lists that are read from a cursor, `name`. `next` is undefined on the last page. */
export function CursorPager({
  name,
  next,
  labels = ['Newest', 'Older'],
}: {
  name: string;
  next?: string | number;
  labels?: [string, string];
}): ReactNode {
  const address = useAddress();
  const go = (cursor?: string | number) => () => address.change({ [name]: cursor }, { push: true });
  if (!address.text(name) && next === undefined) return null;
  return (
    <nav className="row end" aria-label="Pages">
      <button type="button" disabled={!address.text(name)} onClick={go()}>
        {labels[0]}
      </button>
      <button type="button" disabled={next === undefined} onClick={go(next)}>
        {labels[1]}
      </button>
    </nav>
  );
}

export function useOffset(): number {
  return useAddress().whole('offset') ?? 0;
}

/** For lists whose length is known. An offset past the end, as in an old link, leads to the last page. */
export function OffsetPager({ total, size }: { total: number; size: number }): ReactNode {
  const address = useAddress();
  const offset = useOffset();
  const go = (to: number) => () => address.change({ offset: Math.max(0, to) || undefined }, { push: true });
  const isPastEnd = offset > 0 && offset >= total;
  const goToLastPage = useEffectEvent(() =>
    address.change({ offset: Math.max(0, Math.ceil(total / size) - 1) * size || undefined }),
  );
  useEffect(() => {
    // The address changes with flushSync, which React refuses inside an effect.
    if (isPastEnd) queueMicrotask(goToLastPage);
  }, [isPastEnd]);
  if (isPastEnd || (total <= size && offset === 0)) return null;
  return (
    <nav className="row end" aria-label="Pages">
      <span className="muted">
        {offset + 1}–{Math.min(offset + size, total)} of {total.toLocaleString('en')}
      </span>
      <button type="button" disabled={offset === 0} onClick={go(offset - size)}>
        Previous
      </button>
      <button type="button" disabled={offset + size >= total} onClick={go(offset + size)}>
        Next
      </button>
    </nav>
  );
}

export function CsvButton({
  file,
  rows,
}: {
  file: string;
  rows: Record<string, string | number | null | undefined>[];
}): ReactNode {
  const save = () => {
    // A row may lack a field that others have, and its later cells must not move up a column.
    const names = [...new Set(rows.flatMap(Object.keys))];
    const csv = toCsv([names, ...rows.map((row) => names.map((name) => row[name]))]);
    const href = URL.createObjectURL(new Blob([`${csv}\n`], { type: 'text/csv' }));
    Object.assign(document.createElement('a'), { href, download: file }).click();
    URL.revokeObjectURL(href);
  };
  return (
    <button type="button" disabled={rows.length === 0} onClick={save}>
      Export CSV
    </button>
  );
}
