import type { FastifyBaseLogger } from 'fastify';
import * as z from 'zod';
import { done } from '../../contract/api/common.ts';
import { volume } from '../../contract/api/registry.ts';
import * as schemas from '../../contract/api/storage.ts';
import { type Api, OK, route } from '../http/api.ts';
import { requireOwnRun } from '../records/queries.ts';
import { emptyVolume } from '../registry/volumes.ts';
import { deleteRun } from '../runs/delete.ts';
import { purgeRuns } from '../runs/purge.ts';
import type { Services } from '../services/services.ts';
import { waitAtMost } from '../services/waiting.ts';
import { FREEING_WAIT_MS, freeRemoved } from '../storage/free.ts';
import { removeThing } from '../storage/remove.ts';
import { ownerStorage, storageReport } from '../storage/report.ts';
import { deleteRuns, previewDeletion } from '../storage/run-deletion.ts';
import { findTarget } from '../storage/target.ts';

export function storageRoutes(api: Api, services: Services): void {
  const { db } = services;
  const params = z.object({ id: z.string() });
  /** The deletion is on record by now, so a failure here is left to the hourly sweep. */
  const free = (log: FastifyBaseLogger, work: Promise<void>) =>
    waitAtMost(
      FREEING_WAIT_MS,
      work.catch((error) => log.error({ err: error }, 'freeing space')),
    );

  api.delete(
    '/api/runs/:id',
    route('operator', "Delete a run's output and records", { params }, done),
    async ({ user, params: { id }, log }) => {
      await deleteRun(services, await requireOwnRun(db, user, id), { user, overridesQueued: true });
      await free(log, purgeRuns(services, [id]));
      return OK;
    },
  );

  api.post(
    '/api/run-deletions/previews',
    route('operator', 'List the runs that a filter would delete', { body: schemas.runFilter }, schemas.runDeletion),
    ({ user, body }) => previewDeletion(services, user, body),
  );

  api.post(
    '/api/run-deletions',
    route('operator', 'Delete runs, skipping those in use', { body: schemas.runsToDelete }, schemas.runDeletion),
    async ({ user, body, log }) => {
      const deletion = await deleteRuns(services, user, body.run_ids);
      const ids = deletion.runs.map(({ run_id }) => run_id);
      await free(log, purgeRuns(services, ids));
      return deletion;
    },
  );

  api.post(
    '/api/removals',
    route(
      'operator',
      'Remove an environment, dataset, plugin, rubric or volume, or see what depends on it',
      { body: schemas.removalRequest },
      schemas.removal,
    ),
    async ({ user, body, log }) => {
      const removal = await removeThing(services, user, body);
      if (!removal.removed) return removal;
      return {
        ...removal,
        not_freed: await freeRemoved(services, removal, (err) => log.error({ err }, 'freeing space')),
      };
    },
  );

  api.delete(
    '/api/volume-files',
    route('operator', 'Empty a volume', { querystring: schemas.volumeQuery }, volume),
    async ({ user, query }) => emptyVolume(services, await findTarget(db, user, 'volume', query.ref), user.name),
  );

  api.get('/api/storage', route('admin', 'Show what takes space, by owner and kind', {}, schemas.storageReport), () =>
    storageReport(services),
  );

  api.get(
    '/api/storage/owner',
    route('viewer', "Show what takes one owner's space", { querystring: schemas.ownerQuery }, schemas.ownerStorage),
    ({ user, query }) => ownerStorage(services, user, query.owner),
  );
}
