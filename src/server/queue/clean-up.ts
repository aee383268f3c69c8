import { runLayout } from '../../contract/run-layout.ts';
import { removeTree } from '../../files/trees.ts';
import { definitionOf } from '../../workspaces/catalog.ts';
import { specOf } from '../db/specs.ts';
import type { RunRow } from '../db/tables.ts';
import type { Services } from '../services/services.ts';
import { privateDirOf } from './handle.ts';

/** Keeps only the run's output and log. The run stays marked until everything else is gone. */
export async function cleanUp(services: Services, run: RunRow): Promise<void> {
  const { work, scratch } = runLayout(services.storageRoot, run.id);
  // The private folder may hold held-out tasks, so it must go even if a folder that the job filled cannot.
  const folders = [work, scratch, privateDirOf(services, run)];
  const results = await Promise.allSettled([...folders.map((dir) => removeTree(dir)), sweepWorkspaces(run)]);
  for (const result of results) if (result.status === 'rejected') throw result.reason;
  // These rows only let later rollouts join their group.
  await services.db.deleteFrom('rollout_groups').where('run_id', '=', run.id).execute();
  await services.db.updateTable('runs').set({ needs_cleanup: 0 }).where('id', '=', run.id).execute();
}

async function sweepWorkspaces(run: RunRow): Promise<void> {
  const provider = specOf(run).workspaces?.provider;
  if (provider) await definitionOf(provider).sweep?.(provider, run.id);
}
