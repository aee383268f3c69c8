import * as z from 'zod';
import { batch, receipt, streamKind } from '../../contract/api/ingest.ts';
import { MAX_RECORD_BYTES } from '../../files/spool.ts';
import { type Api, route } from '../http/api.ts';
import type { Services } from '../services.ts';
import { storeBatch } from './store-batch.ts';

/** A record is JSON inside a JSON string, and escaping can double it. */
const bodyLimit = 2 * MAX_RECORD_BYTES + 1024 * 1024;

export function ingestRoutes(api: Api, services: Services): void {
  api.post(
    '/api/ingest/reports',
    {
      ...route('job', "Store a batch of the job's metrics, hyperparameters and samples", { body: batch }, receipt),
      bodyLimit,
    },
    async ({ run, body }) => ({ position: await storeBatch(services, run, 'reports', body) }),
  );

  api.post(
    '/api/runner/streams/:kind',
    {
      ...route(
        'runner',
        "Store a batch of one of the run's streams",
        { params: z.object({ kind: streamKind }), body: batch },
        receipt,
      ),
      bodyLimit,
    },
    async ({ run, params, body }) => ({ position: await storeBatch(services, run, params.kind, body) }),
  );
}
