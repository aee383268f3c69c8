import { Readable } from 'node:stream';
import * as z from 'zod';
import * as schemas from '../../contract/api/browsing.ts';
import type { Db } from '../db/tables.ts';
import { type Api, download, route } from '../http/api.ts';
import { readLogWindow, searchLog, wholeLog } from '../records/log-window.ts';
import { requireRunContent } from '../records/queries.ts';
import { listSeries, readSeries } from '../series/read.ts';

const params = z.object({ id: z.string() });

export function browsingRoutes(api: Api, db: Db): void {
  api.get(
    '/api/runs/:id/series',
    route(
      'viewer',
      "List a run's metric and reward series",
      { params, querystring: schemas.seriesListQuery },
      z.array(schemas.seriesSummary),
    ),
    async ({ user, params: { id }, query }) => {
      const breakdowns = query.breakdowns ? (['component', 'group'] as const) : [];
      return listSeries(db, (await requireRunContent(db, user, id)).id, ['metric', 'reward', ...breakdowns]);
    },
  );

  api.get(
    '/api/runs/:id/series/buckets',
    route(
      'viewer',
      'Read a series, downsampled with its spikes and gaps kept',
      { params, querystring: schemas.seriesQuery },
      z.array(schemas.bucket),
    ),
    async ({ user, params: { id }, query }) => readSeries(db, (await requireRunContent(db, user, id)).id, query),
  );

  api.get(
    '/api/runs/:id/logs/window',
    route(
      'viewer',
      "Read part of a run's log, forwards or backwards",
      { params, querystring: schemas.logWindowQuery },
      schemas.logWindow,
    ),
    async ({ user, params: { id }, query }) => readLogWindow(db, (await requireRunContent(db, user, id)).id, query),
  );

  api.get(
    '/api/runs/:id/logs/text',
    download('viewer', "Download a run's whole log", { params }),
    async (request, reply) => {
      const { id } = await requireRunContent(db, request.user, request.params.id);
      return reply
        .type('text/plain; charset=utf-8')
        .headers({ 'x-content-type-options': 'nosniff', 'content-disposition': `attachment; filename="${id}.log"` })
        .send(Readable.from(wholeLog(db, id), { objectMode: false }));
    },
  );

  api.get(
    '/api/runs/:id/logs/search',
    route('viewer', "Search a run's log", { params, querystring: schemas.logSearchQuery }, schemas.logMatches),
    async ({ user, params: { id }, query }) => searchLog(db, (await requireRunContent(db, user, id)).id, query),
  );
}
