import * as schemas from '../../contract/api/evaluations.ts';
import { filterQuery } from '../../contract/api/registry.ts';
import { formatReference } from '../../contract/reference.ts';
import { audit } from '../accounts/audit.ts';
import { type Api, ARCHIVE, download, route } from '../http/api.ts';
import { filterUpload } from '../integrity/filter.ts';
import { resolveArtifact } from '../registry/artifacts.ts';
import { requireRunContent, visibleRuns } from '../runs/queries.ts';
import { specOf } from '../runs/spec.ts';
import type { Services } from '../services.ts';
import { compareRuns } from './compare.ts';
import { reportOf } from './report.ts';

const LEADERBOARD_RUNS = 200;

export function evaluationRoutes(api: Api, services: Services): void {
  const { db } = services;

  api.get(
    '/api/comparison',
    route(
      'viewer',
      'Compare two evaluations, task by task',
      { querystring: schemas.comparisonQuery },
      schemas.comparison,
    ),
    async ({ user, query }) =>
      compareRuns(services, await requireRunContent(db, user, query.a), await requireRunContent(db, user, query.b)),
  );

  api.get(
    '/api/leaderboard',
    route(
      'viewer',
      "Rank the evaluations of an environment's version",
      { querystring: schemas.leaderboardQuery },
      schemas.leaderboard,
    ),
    async ({ user, query }) => {
      const environment = formatReference(await resolveArtifact(db, user.name, 'environment', query.environment));
      const runs = await visibleRuns(db, user)
        .where((row) => row.and({ environment, operation: 'eval' }))
        .where('ended_at', 'is not', null)
        .orderBy('ordinal', 'desc')
        .limit(LEADERBOARD_RUNS)
        .execute();
      const completed = new Set(runs.flatMap((run) => specOf(run).lineage.resumed_from));
      const entries: schemas.Leaderboard['entries'] = [];
      for (const run of runs.filter(({ id }) => !completed.has(id))) {
        const report = await reportOf(services, run);
        const { id: run_id, owner, experiment, created_at } = run;
        if (report)
          entries.push({
            run_id,
            user: owner,
            experiment,
            input_run_id: specOf(run).lineage.input_run_id,
            created_at,
            report,
          });
      }
      const rank = ({ report }: (typeof entries)[number]) => report.score ?? -Number.MAX_VALUE;
      return { environment, entries: entries.sort((a, b) => rank(b) - rank(a)) };
    },
  );

  api.post(
    '/api/filter',
    download('operator', "Take an environment's eval tasks out of a file", { querystring: filterQuery, ...ARCHIVE }),
    async ({ user, query, raw }, reply) => {
      const environment = await resolveArtifact(db, user.name, 'environment', query.ref);
      await audit(db, user.name, { action: 'filter', subject: formatReference(environment), detail: query.digest });
      await filterUpload(services, environment, { stream: raw, digest: query.digest }, (archive) =>
        reply.type('application/gzip').send(archive),
      );
      return reply;
    },
  );
}
