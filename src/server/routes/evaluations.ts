import * as schemas from '../../contract/api/evaluations.ts';
import { filterQuery } from '../../contract/api/registry.ts';
import { formatReference } from '../../contract/reference.ts';
import { audit } from '../accounts/audit.ts';
import { compareRuns } from '../evaluations/compare.ts';
import { leaderboardOf } from '../evaluations/leaderboard.ts';
import { type Api, ARCHIVE, download, route } from '../http/api.ts';
import { filterUpload } from '../integrity/filter.ts';
import { requireRunContent } from '../records/queries.ts';
import { resolveArtifact } from '../registry/artifacts.ts';
import type { Services } from '../services/services.ts';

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
    async ({ user, query }) => {
      const [a, b] = [await requireRunContent(db, user, query.a), await requireRunContent(db, user, query.b)];
      return compareRuns(services, a, b, user);
    },
  );

  api.get(
    '/api/leaderboard',
    route(
      'viewer',
      "Rank the evaluations of an environment's version",
      { querystring: schemas.leaderboardQuery },
      schemas.leaderboard,
    ),
    ({ user, query }) => leaderboardOf(services, user, query.environment),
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
