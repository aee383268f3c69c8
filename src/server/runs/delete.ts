import { TrainplaneError } from '../../contract/errors.ts';
import { runLayout } from '../../contract/run-layout.ts';
import { ACTIVE_STATES, isFinal } from '../../contract/run-state.ts';
import { removeTree } from '../../files/trees.ts';
import { now } from '../db/ordering.ts';
import { specOf } from '../db/specs.ts';
import type { RunRow } from '../db/tables.ts';
import type { Services } from '../services/services.ts';

/**
 * Marks the run as deleted, and removes its output. Its records are left for `purgeRun`. The run's row stays, unlisted,
 * for lineage and for the day's GPU-hours.
 */
export async function deleteRun({ db, storageRoot }: Services, run: RunRow): Promise<void> {
  if (!isFinal(run.state))
    throw new TrainplaneError('wrong_state', `${run.id} is ${run.state}. Run "tp job stop ${run.id}" first.`);
  await db.transaction().execute(async (tx) => {
    const live = await tx
      .selectFrom('runs')
      .select(['id', 'spec'])
      .where('state', 'in', ['queued', ...ACTIVE_STATES])
      .execute();
    const reader = live.find((other) =>
      [specOf(other).rescores, ...Object.values(specOf(other).lineage).flat()].includes(run.id),
    );
    if (reader)
      throw new TrainplaneError(
        'wrong_state',
        `${reader.id} still needs the output of ${run.id}. Wait for it, or stop it.`,
      );
    await tx.updateTable('runs').set({ deleted_at: now(), hparams: '{}' }).where('id', '=', run.id).execute();
  });
  await removeTree(runLayout(storageRoot, run.id).run);
}
