import { sql } from 'kysely';
import type { SampleQuery } from '../../contract/api/runs.ts';
import { parseJson } from '../../contract/json.ts';
import type { Db } from '../db/tables.ts';
import { asJsonList } from './json-list.ts';
import { inPortions, withinBytes } from './portions.ts';

/** A page of a run's samples, as JSON text. */
export function samplesAsJson(db: Db, runId: string, query: SampleQuery): AsyncGenerator<string> {
  return asJsonList(readSamples(db, runId, query), ({ seq, step, sample }) => ({
    seq,
    step,
    sample: parseJson(sample),
  }));
}

async function* readSamples(db: Db, runId: string, { after, limit, max_bytes }: SampleQuery) {
  const samples = db.selectFrom('samples').where('run_id', '=', runId).orderBy('seq');
  const sizes = await samples
    .select(['seq', sql<number>`octet_length(sample)`.as('bytes')])
    .where('seq', '>', after)
    .limit(limit)
    .execute();
  for await (const portion of inPortions(withinBytes(sizes, max_bytes))) {
    const seqs = portion.map(({ seq }) => seq);
    yield await samples
      .selectAll()
      .where('seq', '>=', Math.min(...seqs))
      .where('seq', '<=', Math.max(...seqs))
      .execute();
  }
}
