import type { FastifyRequest } from 'fastify';
import * as z from 'zod';
import { batch, receipt, spoolPiece, streamKind } from '../../contract/api/ingest.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import { JSON_LINES } from '../../contract/json.ts';
import { MAX_BATCH_BYTES } from '../../contract/limits.ts';
import { type Api, route } from '../http/api.ts';
import { fullTypesOf } from '../ingest/report-limits.ts';
import { storeBatch } from '../ingest/store-batch.ts';
import { collectGarbageOf, collectGarbageWithin } from '../records/garbage.ts';
import type { Services } from '../services/services.ts';

const bodyLimit = MAX_BATCH_BYTES;
const SPOOL_ROUTE = '/api/runner/spools/:kind';

/** A request keeps its body until it is answered, so the body is the text alone, and its bytes can be freed. */
class SpoolLines {
  readonly bytes: number;
  readonly lines: string[];

  constructor(body: Buffer) {
    this.bytes = body.length;
    this.lines = body.toString().split('\n');
  }
}

export function ingestRoutes(api: Api, services: Services): void {
  api.post(
    '/api/ingest/reports',
    {
      ...route('job', "Store a batch of the job's metrics, hyperparameters and samples", { body: batch }, receipt),
      bodyLimit,
    },
    async ({ run, body }) => {
      const full = fullTypesOf(run);
      return { position: await storeBatch(services, run, 'reports', body), ...(full.length > 0 && { full }) };
    },
  );

  // It is async so that the handler starts only when the bytes have left the stack.
  api.addContentTypeParser<Buffer>(
    JSON_LINES,
    { parseAs: 'buffer' },
    async (request: FastifyRequest, bytes: Buffer) => {
      if (request.routeOptions.url !== SPOOL_ROUTE) return bytes;
      collectGarbageWithin(bytes.length);
      return new SpoolLines(bytes);
    },
  );
  api.post(
    SPOOL_ROUTE,
    {
      ...route(
        'runner',
        "Store whole lines of one of the run's spools, sent as they lie on disk",
        { params: z.object({ kind: streamKind }), querystring: spoolPiece, consumes: [JSON_LINES] },
        receipt,
      ),
      bodyLimit,
    },
    async ({ run, params, query: { sender, start }, body }) => {
      if (!(body instanceof SpoolLines)) throw new TrainplaneError('invalid_input', `Send the lines as ${JSON_LINES}.`);
      collectGarbageOf(body.bytes);
      const piece = { sender, start, end: start + body.bytes, lines: body.lines };
      return { position: await storeBatch(services, run, params.kind, piece) };
    },
  );

  // Runners of 0.1.0 call this, and a job may outlast an upgrade.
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
