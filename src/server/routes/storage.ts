import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod';
import { done } from '../../contract/api/common.ts';
import { audit } from '../accounts/audit.ts';
import { type Api, OK, route } from '../http/api.ts';
import { requireOwnRun } from '../records/queries.ts';
import { deleteRun } from '../runs/delete.ts';
import { purgeRun } from '../runs/purge.ts';
import type { Services } from '../services/services.ts';

/** A larger run is purged after the reply, so that no client or proxy times out. */
const PURGE_WAIT_MS = 15_000;

export function storageRoutes(api: Api, services: Services): void {
  const { db } = services;
  const params = z.object({ id: z.string() });

  api.delete(
    '/api/runs/:id',
    route('operator', "Delete a run's output and records", { params }, done),
    async ({ user, params: { id }, log }) => {
      await deleteRun(services, await requireOwnRun(db, user, id));
      await audit(db, user.name, { action: 'delete', subject: id });
      const purged = purgeRun(services, id).catch((error) => log.error({ err: error }, `purging ${id}`));
      await Promise.race([purged, sleep(PURGE_WAIT_MS, undefined, { ref: false })]);
      return OK;
    },
  );
}
