import { runLayout } from '../../contract/run-layout.ts';
import { removeTree } from '../../files/trees.ts';
import { definitionOf } from '../../workspaces/catalog.ts';
import { specOf } from '../db/specs.ts';
import type { RunRow } from '../db/tables.ts';
import type { Services } from '../services/services.ts';
import { privateDirOf } from './handle.ts';

const RETRY_MS = 60_000;

/** Deletes the folders of runs that have ended. That can take minutes, so it happens in the background. */
export class Cleaner {
  readonly #services: Services;
  readonly #onError: (error: unknown) => void;
  readonly #underWay = new Map<string, Promise<void>>();
  /** For each run whose cleanup failed, when it may be tried again, in epoch milliseconds. */
  readonly #retryAt = new Map<string, number>();

  constructor(services: Services, onError: (error: unknown) => void) {
    this.#services = services;
    this.#onError = onError;
  }

  /** Returns at once. It does nothing if the run is being cleaned up, or if that has just failed. */
  begin(run: RunRow): void {
    if (this.#underWay.has(run.id) || Date.now() < (this.#retryAt.get(run.id) ?? 0)) return;
    this.#retryAt.delete(run.id);
    const cleanup = cleanUp(this.#services, run)
      .catch((error) => {
        this.#retryAt.set(run.id, Date.now() + RETRY_MS);
        this.#onError(error);
      })
      .finally(() => this.#underWay.delete(run.id));
    this.#underWay.set(run.id, cleanup);
  }

  async idle(): Promise<void> {
    await Promise.all(this.#underWay.values());
  }
}

/** Keeps only the run's output and log. The run stays marked until everything else is gone. */
async function cleanUp(services: Services, run: RunRow): Promise<void> {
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
