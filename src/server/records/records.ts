// Reading back what was ingested for a run, a page at a time.

import type { MetricValue } from '../../contract/api/ingest.ts';
import type * as api from '../../contract/api/runs.ts';
import type { Db } from '../db/tables.ts';

const LOG_PAGE_CHUNKS = 50;
const TAIL_STRIDE = 1000;

export async function readLog(
  db: Db,
  runId: string,
  { after, tail }: api.LogQuery,
): Promise<Pick<api.LogPage, 'text' | 'next' | 'more'>> {
  const start = tail ? await startOfTail(db, runId, tail) : { after, skipLines: 0 };
  const chunks = await db
    .selectFrom('log_chunks')
    .select(['seq', 'content'])
    .where('run_id', '=', runId)
    .where('seq', '>', start.after)
    .orderBy('seq')
    .limit(LOG_PAGE_CHUNKS)
    .execute();
  const text = chunks.map(({ content }) => content).join('');
  let offset = 0;
  for (let line = 0; line < start.skipLines; line++) offset = text.indexOf('\n', offset) + 1;
  return { text: text.slice(offset), next: chunks.at(-1)?.seq ?? start.after, more: chunks.length === LOG_PAGE_CHUNKS };
}

export async function readMetrics(
  db: Db,
  runId: string,
  { after, limit, key }: api.MetricQuery,
): Promise<api.MetricPoint[]> {
  let query = db.selectFrom('metric_points').selectAll().where('run_id', '=', runId).where('seq', '>', after);
  if (key) query = query.where('metric', '=', key);
  return (await query.orderBy('seq').limit(limit).execute()).map(({ seq, metric, step, value, non_finite, at }) => ({
    seq,
    key: metric,
    step,
    value: value ?? (non_finite as MetricValue),
    time: at,
  }));
}

async function startOfTail(db: Db, runId: string, lines: number): Promise<{ after: number; skipLines: number }> {
  let counted = 0;
  for (let before = Number.MAX_SAFE_INTEGER; before > 1; ) {
    const chunks = await db
      .selectFrom('log_chunks')
      .select(['seq', 'line_count'])
      .where('run_id', '=', runId)
      .where('seq', '<', before)
      .orderBy('seq', 'desc')
      .limit(TAIL_STRIDE)
      .execute();
    for (const { seq, line_count } of chunks) {
      counted += line_count;
      if (counted > lines) return { after: seq - 1, skipLines: counted - lines };
    }
    before = chunks.at(-1)?.seq ?? 0;
  }
  return { after: 0, skipLines: 0 };
}
