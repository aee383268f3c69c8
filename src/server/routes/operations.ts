import { access } from 'node:fs/promises';
import * as z from 'zod';
import { health } from '../../contract/api/common.ts';
import { finding } from '../../contract/api/operations.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import { CORE_VERSION } from '../../installation/installation.ts';
import { schemaVersionOf } from '../db/migrate.ts';
import { type Api, download, route } from '../http/api.ts';
import { examine } from '../operations/doctor.ts';
import { collectMetrics } from '../operations/metrics.ts';
import type { Services } from '../services/services.ts';

const UP = { status: 'ok' as const, version: CORE_VERSION };

export function operationRoutes(api: Api, services: Services): void {
  const { db, home, storageRoot } = services;
  const scrape = collectMetrics(api, db);

  api.get('/api/health', route('public', 'Whether the server is up', {}, health), () => UP);

  api.get('/api/ready', route('public', 'Whether it can use its database and folders', {}, health), async ({ log }) => {
    await Promise.all([schemaVersionOf(db), access(home.deployment), access(storageRoot)]).catch((error) => {
      log.warn({ err: error }, 'not ready');
      throw new TrainplaneError(
        'server_unreachable',
        'The server cannot use its database or its folders. Its log says why.',
      );
    });
    return UP;
  });

  api.get('/metrics', download('viewer', 'Metrics for Prometheus', {}), async (_request, reply) => {
    const { contentType, text } = await scrape();
    return reply.type(contentType).send(text);
  });

  api.post('/api/doctor', route('admin', 'Try all that jobs depend on', {}, z.array(finding)), () => examine(services));
}
