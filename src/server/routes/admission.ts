import { timingSafeEqual } from 'node:crypto';
import type { FastifyRequest } from 'fastify';
import * as z from 'zod';
import { digest } from '../../contract/api/common.ts';
import { rescoring } from '../../contract/api/evaluations.ts';
import { submittedRun } from '../../contract/api/runs.ts';
import {
  executorHealth,
  preview,
  profile,
  resumption,
  runtimeStatus,
  type Submission,
  submission,
} from '../../contract/api/submission.ts';
import { type SweepRequest, submittedSweep, sweepPreview, sweepRequest } from '../../contract/api/sweeps.ts';
import { executorName } from '../../executors/catalog/settings.ts';
import { hashOf } from '../accounts/tokens.ts';
import { type Admitted, admit } from '../admission/admission.ts';
import { requireNotCompleted } from '../admission/completion.ts';
import { requirePackage, storePackage } from '../admission/packages.ts';
import { previewOf } from '../admission/preview.ts';
import { draftRescoring } from '../admission/rescore.ts';
import { draftResumption, requireMayResume } from '../admission/resume.ts';
import { listRuntimes } from '../admission/runtimes.ts';
import { draftSubmission } from '../admission/submit.ts';
import { admitSweep } from '../admission/sweep.ts';
import type { UserRow } from '../db/tables.ts';
import { isScoredEvaluation } from '../evaluations/report.ts';
import { type Api, ARCHIVE, route } from '../http/api.ts';
import { checkExecutors } from '../queue/executor-health.ts';
import { maintenanceNotice } from '../queue/maintenance.ts';
import type { Supervisor } from '../queue/supervisor.ts';
import { requireRun } from '../records/queries.ts';
import { changeShares } from '../registry/shares.ts';
import { enqueue, lockRun } from '../runs/lifecycle.ts';
import { describeRun } from '../runs/view.ts';
import type { Services } from '../services/services.ts';

/** Only the server knows which executors there are, so their names join the API's schemas here. */
const KNOWN_EXECUTOR = { executor: executorName };

export function admissionRoutes(api: Api, services: Services, supervisor: Supervisor): void {
  const { db, home, settings } = services;

  /** A runtime names folders to mount, so it counts only from someone who could read them without us. */
  const trusted = ({ headers }: FastifyRequest, body: Submission): Submission => {
    const key = hashOf(String(headers['x-trainplane-local-key']));
    const isLocal = timingSafeEqual(Buffer.from(key), Buffer.from(hashOf(services.localKey)));
    return { ...body, runtime: isLocal ? body.runtime : undefined };
  };
  const admitRequest = (request: FastifyRequest, body: Submission) =>
    admit(services, request.user, (applicant) => draftSubmission(applicant, trusted(request, body)));
  const admitGrid = (request: FastifyRequest, { submission, grid }: SweepRequest) =>
    admitSweep(services, request.user, { submission: trusted(request, submission), grid });
  const queue = async (user: UserRow, { spec, followUps, warnings }: Admitted, earlierOwner = user.name) => {
    await db.transaction().execute(async (tx) => {
      const [resumed] = spec.lineage.resumed_from;
      // The lock makes two requests to complete one evaluation take turns.
      if (resumed && isScoredEvaluation(spec)) await requireNotCompleted(tx, await lockRun(tx, resumed));
      await enqueue(tx, services.presence.id, spec, followUps);
      // The other members of a group must see that its run has been resumed, or they would resume it too.
      const share = { kind: 'run' as const, ref: spec.run_id, add: [earlierOwner], remove: [] };
      if (earlierOwner !== user.name)
        await changeShares(tx, { kind: 'run', owner: user.name, name: spec.run_id }, share);
    });
    await supervisor.catchUp();
    return { ...(await describeRun(services, user, spec.run_id)), warnings };
  };

  api.get(
    '/api/profiles',
    route('viewer', 'List the profiles', {}, z.array(profile.extend(KNOWN_EXECUTOR))),
    async () => {
      const { profiles, default_profile } = await settings.current();
      return Object.entries(profiles).map(([name, { series = null, ...shape }]) => ({
        ...shape,
        name,
        series,
        is_default: name === default_profile,
      }));
    },
  );

  api.get(
    '/api/executors',
    route('admin', "Check the profiles' executors", {}, z.array(executorHealth.extend(KNOWN_EXECUTOR))),
    () => checkExecutors(services),
  );

  api.get('/api/runtimes', route('viewer', "List the methods' runtimes", {}, z.array(runtimeStatus)), async () =>
    listRuntimes(home, await settings.current()),
  );

  api.post(
    '/api/packages',
    route('operator', 'Upload a job package', ARCHIVE, z.object({ digest })),
    async ({ user, raw }) => ({
      digest: await storePackage(home, user.name, raw),
    }),
  );

  api.post(
    '/api/previews',
    route('operator', 'Admit a job without running it', { body: submission }, preview),
    async (request) =>
      previewOf(services, await admitRequest(request, request.body), `${request.protocol}://${request.host}`),
  );

  api.post('/api/runs', route('operator', 'Submit a job', { body: submission }, submittedRun), async (request) => {
    requirePackage(home, request.user.name, request.body.package_digest);
    return queue(request.user, await admitRequest(request, request.body));
  });

  api.post(
    '/api/sweeps/previews',
    route('operator', 'Admit a sweep without running it', { body: sweepRequest }, sweepPreview),
    async (request) => {
      const { members } = await admitGrid(request, request.body);
      const url = `${request.protocol}://${request.host}`;
      return Promise.all(
        members.map(async (member) => ({ ...(await previewOf(services, member, url)), settings: member.settings })),
      );
    },
  );

  api.post(
    '/api/sweeps',
    route('operator', 'Submit a job for each combination of a grid, or none', { body: sweepRequest }, submittedSweep),
    async (request) => {
      requirePackage(home, request.user.name, request.body.submission.package_digest);
      const { id, members } = await admitGrid(request, request.body);
      await db.transaction().execute(async (tx) => {
        for (const { spec, followUps } of members) await enqueue(tx, services.presence.id, spec, followUps);
      });
      await supervisor.catchUp();
      const drained = await maintenanceNotice(db);
      return {
        sweep_id: id,
        run_ids: members.map(({ spec }) => spec.run_id),
        settings: members.map(({ settings }) => settings),
        warnings: [...new Set(members.flatMap(({ warnings }) => warnings)), ...(drained ? [drained] : [])],
      };
    },
  );

  api.post(
    '/api/runs/:id/resume',
    route(
      'operator',
      'Continue a stopped or failed run, or complete an evaluation, as a new run',
      { params: z.object({ id: z.string() }), body: resumption.nullish() },
      submittedRun,
    ),
    async ({ user, params, body }) => {
      const run = await requireRun(db, user, params.id);
      await requireMayResume(db, user.name, run);
      return queue(
        user,
        await admit(services, user, (applicant) => draftResumption(applicant, run, body ?? {})),
        run.owner,
      );
    },
  );

  api.post(
    '/api/runs/:id/rescore',
    route(
      'operator',
      "Score a run's stored rollouts again, as a new run",
      { params: z.object({ id: z.string() }), body: rescoring },
      submittedRun,
    ),
    async ({ user, params, body }) => {
      const run = await requireRun(db, user, params.id);
      return queue(user, await admit(services, user, (applicant) => draftRescoring(applicant, run, body.environment)));
    },
  );
}
