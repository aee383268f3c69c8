import { sql } from 'kysely';
import type { PageQuery } from '../../contract/api/runs.ts';
import { parseJson, stringifyJson } from '../../contract/json.ts';
import { MIB } from '../../contract/limits.ts';
import type { Db } from '../db/tables.ts';

const BYTES_AT_ONCE = 4 * MIB;

/** A page of a run's samples, as JSON text. It may come to gigabytes, so it is read a part at a time. */
export async function* samplesAsJson(db: Db, runId: string, { after, limit }: PageQuery): AsyncGenerator<string> {
  const samplesAfter = (seq: number) =>
    db.selectFrom('samples').where('run_id', '=', runId).where('seq', '>', seq).orderBy('seq');
  const sizes = await samplesAfter(after)
    .select(['seq', sql<number>`octet_length(sample)`.as('bytes')])
    .limit(limit)
    .execute();
  yield '[';
  let [sent, pendingBytes] = [after, 0];
  for (const size of sizes) {
    pendingBytes += size.bytes;
    if (pendingBytes < BYTES_AT_ONCE && size !== sizes.at(-1)) continue;
    const rows = await samplesAfter(sent).selectAll().where('seq', '<=', size.seq).execute();
    const items = rows.map(({ seq, step, sample }) => stringifyJson({ seq, step, sample: parseJson(sample) }));
    yield (sent === after ? '' : ',') + items.join();
    [sent, pendingBytes] = [size.seq, 0];
  }
  yield ']';
}
