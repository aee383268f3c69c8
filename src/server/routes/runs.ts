import { once } from 'node:events';
import { Readable } from 'node:stream';
import type { FastifyReply } from 'fastify';
import * as z from 'zod';
import { runFaultQuery, runFaults } from '../../contract/api/run-faults.ts';
import { runTask, runTaskQuery } from '../../contract/api/run-tasks.ts';
import * as schemas from '../../contract/api/runs.ts';
import { stoppedSweep } from '../../contract/api/sweeps.ts';
import { runLayout } from '../../contract/run-layout.ts';
import { isFinal } from '../../contract/run-state.ts';
import { audit } from '../accounts/audit.ts';
import { exclusively } from '../db/ordering.ts';
import type { UserRow } from '../db/tables.ts';
import { type Api, download, route } from '../http/api.ts';
import type { Supervisor } from '../queue/supervisor.ts';
import { episodesAsJson, readEpisodeSummaries } from '../records/episode-pages.ts';
import { readFaults } from '../records/faults.ts';
import { listOutput, openOutputFile } from '../records/output.ts';
import { requireOwnRun, requireRunContent } from '../records/queries.ts';
import { readLog, readMetrics } from '../records/records.ts';
import { samplesAsJson } from '../records/samples.ts';
import { readTaskResults } from '../records/task-results.ts';
import { requestStop } from '../runs/lifecycle.ts';
import { describeRuns } from '../runs/listing.ts';
import { latestTryOf, visibleRetryOf } from '../runs/retries.ts';
import { selectedTasks } from '../runs/selected-tasks.ts';
import { stopSweep } from '../runs/sweeps.ts';
import { describeRun } from '../runs/view.ts';
import type { Services } from '../services/services.ts';

const LOG_WAIT_MS = 1000;
const params = z.object({ id: z.string() });

interface RunRequest {
  user: UserRow;
  params: z.output<typeof params>;
}

export function runRoutes(api: Api, services: Services, supervisor: Supervisor): void {
  const { db, storageRoot, runChanges } = services;
  const contentOf = (request: RunRequest) => requireRunContent(db, request.user, request.params.id);
  const outOf = async (request: RunRequest) => runLayout(storageRoot, (await contentOf(request)).id).out;

  api.get(
    '/api/runs',
    route('viewer', 'List runs, the newest first', { querystring: schemas.runQuery }, z.array(schemas.run)),
    ({ user, query }) => describeRuns(services, user, query),
  );

  api.get(
    '/api/runs/:id',
    route('viewer', 'Describe a run', { params }, schemas.runDetail),
    ({ user, params: { id } }) => describeRun(services, user, id),
  );

  api.post(
    '/api/runs/:id/stop',
    route('operator', 'Ask a run, or its retry, to stop', { params }, schemas.runDetail),
    async (request) => {
      const { name } = request.user;
      const asked = await requireOwnRun(db, request.user, request.params.id);
      // Retries are queued under this lock, so the stop reaches either the pending retry or the queued one.
      await exclusively(db, 'queue', async (tx) => {
        const { id } = await latestTryOf(tx, asked.id);
        if (await requestStop(tx, id, `Stopped by ${name}.`)) await audit(tx, name, { action: 'stop', subject: id });
      });
      await supervisor.catchUp();
      return describeRun(services, request.user, asked.id);
    },
  );

  api.post(
    '/api/sweeps/:id/stop',
    route('operator', "Ask all of a sweep's runs to stop", { params }, stoppedSweep),
    async ({ user, params: { id } }) => {
      const stopped = await stopSweep(db, user, id);
      await supervisor.catchUp();
      return { sweep_id: id, stopped };
    },
  );

  api.get(
    '/api/runs/:id/selection',
    route('viewer', 'List the tasks that --tasks gave a run', { params }, z.array(schemas.selectedTask)),
    async (request) => selectedTasks(services, request.user, await contentOf(request)),
  );

  api.get(
    '/api/runs/:id/logs',
    route('viewer', "Read a run's log", { params, querystring: schemas.logQuery }, schemas.logPage),
    async (request) => {
      // The state is read first. It turns final only after the last line is stored, so a final page misses none.
      const read = async () => {
        const run = await contentOf(request);
        const retry = {
          retry_pending: Boolean(run.retry_pending),
          retried_by: await visibleRetryOf(db, request.user, run),
        };
        return { state: run.state, reason: run.reason, ...retry, ...(await readLog(db, run.id, request.query)) };
      };
      const page = await read();
      if (page.text || (isFinal(page.state) && !page.retry_pending) || !request.query.wait) return page;
      await once(runChanges, request.params.id, { signal: AbortSignal.timeout(LOG_WAIT_MS) }).catch(() => {});
      return read();
    },
  );

  api.get(
    '/api/runs/:id/episodes',
    route(
      'viewer',
      "Read a run's episodes",
      { params, querystring: schemas.episodeQuery },
      z.array(schemas.storedEpisode),
    ),
    async (request, reply) =>
      sendJson(reply, await episodesAsJson(db, request.user, await contentOf(request), request.query)),
  );

  api.get(
    '/api/runs/:id/episodes/summaries',
    route(
      'viewer',
      "List a run's episodes without their rollouts",
      { params, querystring: schemas.episodeSummaryQuery },
      z.array(schemas.episodeSummary),
    ),
    async (request) => readEpisodeSummaries(db, request.user, await contentOf(request), request.query),
  );

  api.get(
    '/api/runs/:id/tasks',
    route('viewer', "Sum up a run's episodes by task", { params, querystring: runTaskQuery }, z.array(runTask)),
    async (request) => readTaskResults(db, request.user, await contentOf(request), request.query),
  );

  api.get(
    '/api/runs/:id/faults',
    route('viewer', "Sum up a run's faults by task", { params, querystring: runFaultQuery }, runFaults),
    async (request) => readFaults(db, request.user, await contentOf(request), request.query),
  );

  api.get(
    '/api/runs/:id/metrics',
    route(
      'viewer',
      "Read a run's metric points",
      { params, querystring: schemas.metricQuery },
      z.array(schemas.metricPoint),
    ),
    async (request) => readMetrics(db, (await contentOf(request)).id, request.query),
  );

  api.get(
    '/api/runs/:id/samples',
    route(
      'viewer',
      'Read the samples that a job reported',
      { params, querystring: schemas.sampleQuery },
      z.array(schemas.storedSample),
    ),
    async (request, reply) => sendJson(reply, samplesAsJson(db, (await contentOf(request)).id, request.query)),
  );

  api.get(
    '/api/runs/:id/files',
    route('viewer', "List a run's output", { params }, z.array(schemas.outputFile)),
    async (request) => listOutput(await outOf(request)),
  );

  api.get(
    '/api/runs/:id/files/content',
    download('viewer', "Download one file of a run's output", { params, querystring: z.object({ path: z.string() }) }),
    async (request, reply) => {
      const content = await openOutputFile(await outOf(request), request.query.path);
      return reply.type('application/octet-stream').header('x-content-type-options', 'nosniff').send(content);
    },
  );
}

/** A stream is sent as it is, which the type of the route's schema does not know. */
function sendJson(reply: FastifyReply, text: AsyncIterable<string> | string[]): never {
  return reply.type('application/json; charset=utf-8').send(Readable.from(text, { objectMode: false })) as never;
}
