import * as z from 'zod';
import { checkReport, savedChecks } from '../../contract/api/checks.ts';
import { name } from '../../contract/api/common.ts';
import * as schemas from '../../contract/api/registry.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import { ownersFor, requireActsFor } from '../accounts/groups.ts';
import { publishFromRun } from '../datasets/from-run.ts';
import { type Api, ARCHIVE, route } from '../http/api.ts';
import { leaksBetweenVersions } from '../integrity/versions.ts';
import { artifactViewFor, listArtifacts, resolveArtifact, versionsOf } from '../registry/artifacts.ts';
import { checksFor, saveChecks } from '../registry/checks.ts';
import { publish } from '../registry/publish.ts';
import { sharesOf } from '../registry/shares.ts';
import { listTasks, previewOf } from '../registry/tasks.ts';
import { listVolumes, pushVolume } from '../registry/volumes.ts';
import type { Services } from '../services/services.ts';

export function registryRoutes(api: Api, services: Services): void {
  const { db } = services;
  const params = z.object({ kind: schemas.artifactKind });

  api.get(
    '/api/registry/:kind',
    route('viewer', 'List every version that the caller may use', { params }, z.array(schemas.artifact)),
    async ({ user, params: { kind } }) => {
      const owners = await ownersFor(db, user.name);
      return (await listArtifacts(db, user.name, kind)).map((row) => artifactViewFor(owners, row));
    },
  );

  api.get(
    '/api/registry/:kind/resolve',
    route(
      'viewer',
      'Resolve [owner/]name[@version]',
      { params, querystring: z.object({ ref: z.string() }) },
      schemas.artifactDetail,
    ),
    async ({ user, params: { kind }, query }) => {
      const row = await resolveArtifact(db, user.name, kind, query.ref);
      const shared = { kind, owner: row.owner, name: row.name };
      const owners = await ownersFor(db, user.name);
      return {
        ...artifactViewFor(owners, row),
        versions: (await versionsOf(db, user.name, shared)).map(({ version }) => version),
        checked: checksFor(owners, row),
        ...(owners.includes(row.owner) && (await sharesOf(db, shared))),
      };
    },
  );

  api.post(
    '/api/registry/:kind',
    route('operator', 'Publish a version', { params, querystring: schemas.pushQuery, ...ARCHIVE }, schemas.pushed),
    async ({ user, params: { kind }, query: { digest, owner: wanted, ...named }, raw }) => {
      const owner = await requireActsFor(db, user.name, wanted);
      const pushed = await publish(services, { kind, owner, member: user.name, ...named }, { stream: raw, digest });
      const leaks = kind === 'environment' ? await leaksBetweenVersions(services, pushed) : [];
      return { ...pushed, warnings: [...pushed.warnings, ...leaks], preview: await previewOf(services, pushed) };
    },
  );

  api.post(
    '/api/runs/:id/dataset',
    route(
      'operator',
      "Publish a run's episodes as a dataset of the caller's",
      { params: z.object({ id: z.string() }), querystring: schemas.episodeFilters, body: schemas.fromRunRequest },
      schemas.publishedFromRun,
    ),
    ({ user, params: { id }, query, body }, reply) => {
      const hungUp = new AbortController();
      reply.raw.once('close', () => hungUp.abort(new TrainplaneError('wrong_state', 'The client has hung up.')));
      return publishFromRun(services, user, { runId: id, filters: query, request: body, signal: hungUp.signal });
    },
  );

  api.post(
    '/api/checks',
    route(
      'operator',
      "Keep the results of an environment's checks with its version",
      { body: checkReport },
      savedChecks,
    ),
    ({ user, body }) => saveChecks(db, user.name, body),
  );

  api.get(
    '/api/tasks',
    route('viewer', "List an environment's tasks", { querystring: schemas.taskQuery }, schemas.taskPage),
    ({ user, query }) => listTasks(services, user.name, query),
  );

  api.get(
    '/api/volumes',
    route('viewer', 'List the volumes that the caller may use', {}, z.array(schemas.volume)),
    ({ user }) => listVolumes(db, user.name),
  );

  api.post(
    '/api/volumes/:name',
    route(
      'operator',
      "Write files to one of the caller's volumes",
      { params: z.object({ name }), querystring: schemas.volumePushQuery, ...ARCHIVE },
      schemas.volume,
    ),
    async ({ user, params: volume, query: { digest, replace, owner: wanted }, raw }) => {
      const owner = await requireActsFor(db, user.name, wanted);
      return pushVolume(services, { owner, member: user.name, name: volume.name, replace }, { stream: raw, digest });
    },
  );
}
