import * as z from 'zod';
import { batch, receipt, streamKind } from '../../contract/api/ingest.ts';
import { MAX_BATCH_BYTES } from '../../contract/limits.ts';
import { type Api, route } from '../http/api.ts';
import type { Services } from '../services.ts';
import { fullTypesOf } from './report-limits.ts';
import { storeBatch } from './store-batch.ts';

const bodyLimit = MAX_BATCH_BYTES;

export function ingestRoutes(api: Api, services: Services): void {
  api.post(
    '/api/ingest/reports',
    {
      ...route('job', "Store a batch of the job's metrics, hyperparameters and samples", { body: batch }, receipt),
      bodyLimit,
    },
    async ({ run, body }) => ({ position: await storeBatch(services, run, 'reports', body), full: fullTypesOf(run) }),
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
