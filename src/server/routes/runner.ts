import { createReadStream, existsSync } from 'node:fs';
import { Readable } from 'node:stream';
import * as z from 'zod';
import { digest, done } from '../../contract/api/common.ts';
import { credentials, exitRecord, launch, launchRequest, standing } from '../../contract/api/ingest.ts';
import { pushed } from '../../contract/api/registry.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import { nodeLaunch } from '../../contract/executor.ts';
import type { JobSpec } from '../../contract/job-spec.ts';
import { isMix } from '../../contract/mix.ts';
import { servedEnvironments } from '../../contract/run-environment.ts';
import { withVersion1Fields } from '../../contract/stored-spec.ts';
import type { HomeLayout } from '../../installation/home.ts';
import { definitionOf } from '../../workspaces/catalog.ts';
import { secretsFor } from '../accounts/secrets.ts';
import { hashOf, randomToken } from '../accounts/tokens.ts';
import { verifierTokenOf } from '../admission/scoring.ts';
import { archivePath, packagePath } from '../archives/paths.ts';
import { specOf } from '../db/specs.ts';
import { storedRollouts } from '../evaluations/stored-rollouts.ts';
import { type Api, ARCHIVE, download, OK, route } from '../http/api.ts';
import { issueJudgeTokens } from '../http/judge-tokens.ts';
import { judgeAlertsOf } from '../judge/alerts.ts';
import { receiveExit } from '../queue/end-run.ts';
import type { Grant } from '../queue/placement.ts';
import { startNodes } from '../queue/start-run.ts';
import type { Supervisor } from '../queue/supervisor.ts';
import { publish } from '../registry/publish.ts';
import { finishPushes } from '../registry/volume-files.ts';
import { transition } from '../runs/lifecycle.ts';
import type { Services } from '../services/services.ts';

/** None of these takes a run's id or a split: the token decides the run, and its spec the rest. */
export function runnerRoutes(api: Api, services: Services, supervisor: Supervisor): void {
  const { db, home, settings } = services;

  api.get('/api/runner/spec', download('runner', "The run's JobSpec", {}), ({ run }) =>
    withVersion1Fields(specOf(run)),
  );

  api.get(
    '/api/runner/archives/:digest',
    download('runner', 'An archive that the spec names', { params: z.object({ digest }) }),
    ({ run, params }, reply) => {
      const path = archiveOfSpec(home, specOf(run), params.digest);
      if (!path || !existsSync(path))
        throw new TrainplaneError('not_found', `The server has no archive ${params.digest} for this run.`);
      return reply.type('application/gzip').send(createReadStream(path));
    },
  );

  api.get(
    '/api/runner/rollouts',
    download('runner', 'The stored rollouts that the run starts from', {}),
    ({ run }, reply) => reply.type('application/jsonl').send(Readable.from(storedRollouts(db, run))),
  );

  api.post(
    '/api/runner/credentials',
    route('runner', 'Get what the episode server needs to score', {}, credentials),
    async ({ run }) => {
      const spec = specOf(run);
      const issued = await Promise.all(servedEnvironments(spec).map((one) => verifierTokenOf(services, one)));
      const secrets = issued.map((one) => one?.token);
      const owners = issued.flatMap((one) => one?.owner ?? []);
      if (owners.length > 0)
        await db
          .updateTable('runs')
          .set({ secret_owners: JSON.stringify(owners) })
          .where('id', '=', run.id)
          .execute();
      const tokens = spec.judge ? await issueJudgeTokens(db, spec) : undefined;
      const judge_tokens = tokens && { trainer: tokens.trainer, environment: tokens.environment };
      const provider = spec.workspaces?.provider;
      const workspaces = provider && (await definitionOf(provider).credentialOf?.(provider));
      if (!isMix(spec)) return { judge_tokens, workspaces, verifier_token: secrets[0] };
      const mix = secrets.map((verifier_token, position) => ({ verifier_token, judge_token: tokens?.mix[position] }));
      return { judge_tokens, workspaces, mix };
    },
  );

  api.get('/api/runner/standing', route('runner', 'Whether the run is to stop', {}, standing), async ({ run }) => ({
    stop_requested: run.stop_requested_at !== null,
    alerts: run.judge_token_hash ? await judgeAlertsOf(db, run.id) : [],
  }));

  api.post(
    '/api/runner/nodes',
    route('runner', "Start the containers of the run's nodes", { body: nodeLaunch }, done),
    async ({ run, body }) => {
      await startNodes(services, run, body);
      return OK;
    },
  );

  api.post(
    '/api/runner/launch',
    route('runner', 'Mark the run as running, and get what its job starts with', { body: launchRequest }, launch),
    async ({ run, body }) => {
      const spec = specOf(run);
      await finishPushes(services, spec.volumes);
      const secrets = await secretsFor(services, spec);
      const jobToken = spec.supervision.ingest ? randomToken('job') : undefined;
      await transition(db, run.id, 'running', { reason: null });
      const { state } = await db
        .updateTable('runs')
        .set({ job_token_hash: jobToken ? hashOf(jobToken) : null, images: JSON.stringify(body?.images ?? []) })
        .where('id', '=', run.id)
        .returning('state')
        .executeTakeFirstOrThrow();
      const { extra_env } = await settings.lastGood();
      return {
        stop_requested: state !== 'running',
        devices: (JSON.parse(run.gpu_grant) as Grant).indexes,
        job_token: jobToken,
        secrets,
        extra_env,
      };
    },
  );

  api.post(
    '/api/runner/dataset',
    route('runner', "Publish the run's output dataset", { querystring: z.object({ digest }), ...ARCHIVE }, pushed),
    ({ run, query, raw }) => {
      const { output_dataset: dataset } = specOf(run);
      if (!dataset) throw new TrainplaneError('forbidden', 'This run was submitted without --output-dataset.');
      return publish(
        services,
        { kind: 'dataset', owner: run.owner, member: run.submitter, ...dataset, producedBy: run.id },
        { stream: raw, digest: query.digest },
      );
    },
  );

  api.post('/api/runner/exit', route('runner', 'End the run', { body: exitRecord }, done), async ({ run, body }) => {
    await receiveExit(services, run, body);
    void supervisor.catchUp();
    return OK;
  });
}

function archiveOfSpec(home: HomeLayout, spec: JobSpec, wanted: string): string | undefined {
  if (wanted === spec.package_digest) return packagePath(home, spec.user, wanted);
  const environments = servedEnvironments(spec);
  const harnesses = environments.flatMap(({ harness }) => (harness && 'plugin' in harness ? harness.plugin : []));
  const isNamed = [...environments, ...harnesses, ...spec.datasets, ...spec.plugins].some(
    (pinned) => pinned.archive_digest === wanted,
  );
  return isNamed ? archivePath(home, wanted) : undefined;
}
