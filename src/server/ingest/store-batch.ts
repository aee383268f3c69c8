import type { Batch, StreamKind } from '../../contract/api/ingest.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import { isFinal } from '../../contract/run-state.ts';
import { storedSecretsOf } from '../accounts/secrets.ts';
import { specOf } from '../db/specs.ts';
import type { RunRow } from '../db/tables.ts';
import { collectGarbageOf } from '../records/garbage.ts';
import type { Services } from '../services/services.ts';
import { STORES } from './stores.ts';

const PART_CHARACTERS = 2 * 2 ** 20;

/** Stores a batch unless it has been stored, and gives the position that its stream has reached. */
export async function storeBatch(services: Services, sender: RunRow, kind: StreamKind, batch: Batch): Promise<number> {
  const { db, runChanges } = services;
  const runId = sender.id;
  if (batch.end <= batch.start) throw new TrainplaneError('invalid_input', "A batch's end must lie after its start.");
  const key = { run_id: runId, stream: `${kind}/${batch.sender}` };
  const position = await db.transaction().execute(async (tx) => {
    // Writing the run's row makes its batches take turns, on a database that would otherwise overlap them.
    const run = await tx
      .updateTable('runs')
      .set({ deleted_at: (row) => row.ref('deleted_at') })
      .where('id', '=', runId)
      .returningAll()
      .executeTakeFirstOrThrow();
    if (isFinal(run.state)) throw new TrainplaneError('unauthenticated', 'This run has ended.');
    const stored = await tx
      .selectFrom('stream_positions')
      .select('stored_to')
      .where((row) => row.and(key))
      .executeTakeFirst();
    if ((stored?.stored_to ?? 0) !== batch.start) return stored?.stored_to ?? 0;
    const secrets = async () => [...(await storedSecretsOf({ ...services, db: tx }, specOf(run))).values()];
    for (const [index, part] of partsOf(batch.lines).entries()) {
      const latest = tx.selectFrom('runs').selectAll().where('id', '=', runId);
      await STORES[kind](tx, index === 0 ? run : await latest.executeTakeFirstOrThrow(), part, secrets);
    }
    await tx
      .insertInto('stream_positions')
      .values({ ...key, stored_to: batch.end })
      .onConflict((conflict) => conflict.columns(['run_id', 'stream']).doUpdateSet({ stored_to: batch.end }))
      .execute();
    return batch.end;
  });
  collectGarbageOf(batch.end - batch.start);
  if (kind === 'logs') runChanges.emit(runId);
  return position;
}

/** A batch is parsed a part at a time, because parsed records take many times the memory of their text. */
function partsOf(lines: string[]): string[][] {
  const parts: string[][] = [];
  let characters = PART_CHARACTERS;
  for (const line of lines) {
    if (characters >= PART_CHARACTERS) {
      parts.push([]);
      characters = 0;
    }
    parts.at(-1)?.push(line);
    characters += line.length + 1;
  }
  return parts;
}
