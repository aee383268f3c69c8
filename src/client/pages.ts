import type { PageQuery } from '../contract/api/runs.ts';

/** Every row of a paged route or query, or the first `most`. */
export async function* readPages<Row extends { seq: number }>(
  read: (page: PageQuery) => Promise<Row[]>,
  pageSize: number,
  most = Number.POSITIVE_INFINITY,
): AsyncGenerator<Row> {
  for (let after = 0, left = most; left > 0; left -= pageSize) {
    const rows = await read({ after, limit: Math.min(pageSize, left) });
    yield* rows;
    if (rows.length < pageSize) return;
    after = rows.at(-1)?.seq ?? after;
  }
}

/** As `readPages`, where `max_bytes` may cut a page short, so that only an empty one shows the end. */
export async function* readShortPages<Row extends { seq: number }>(
  read: (page: PageQuery) => Promise<Row[]>,
  pageSize: number,
  most = Number.POSITIVE_INFINITY,
): AsyncGenerator<Row> {
  for (let after = 0, left = most; left > 0; ) {
    const rows = await read({ after, limit: Math.min(pageSize, left) });
    if (rows.length === 0) return;
    yield* rows;
    after = rows.at(-1)?.seq ?? after;
    left -= rows.length;
  }
}
