import type { Run, RunDetail } from '../../contract/api/runs.ts';
import { soundsSecret } from '../../contract/job-environment.ts';
import type { JobSpec } from '../../contract/job-spec.ts';
import { type JsonObject, parseJson } from '../../contract/json.ts';
import { isMix } from '../../contract/mix.ts';
import { formatReference } from '../../contract/reference.ts';
import { describeEnvironment, isServed } from '../../contract/run-environment.ts';
import { runLayout } from '../../contract/run-layout.ts';
import { withVersion1Fields } from '../../contract/stored-spec.ts';
import { followUpsOf, specOf } from '../db/specs.ts';
import type { Db, RunRow, UserRow } from '../db/tables.ts';
import { reportOf } from '../evaluations/report.ts';
import { judgeUseOf } from '../judge/use.ts';
import { readAlerts } from '../records/alerts.ts';
import { generationTotalsOf, generationView } from '../records/generation-totals.ts';
import { groupsView, latestGroups } from '../records/groups.ts';
import { mayReadContent, requireRun } from '../records/queries.ts';
import { episodesView } from '../records/totals.ts';
import { outputDatasetOf } from '../registry/artifacts.ts';
import type { Services } from '../services/services.ts';
import { environmentDetails, environmentView, faultsView } from './environments-view.ts';
import { visibleRetryOf } from './retries.ts';

export function runView(run: RunRow, storageRoot: string): Run {
  const spec = specOf(run);
  const { project, isolation, resources } = spec;
  return {
    ...run,
    run_id: run.id,
    user: run.owner,
    retry_pending: Boolean(run.retry_pending),
    retry_of: (run.retry_number > 0 && spec.lineage.resumed_from[0]) || null,
    project,
    isolation,
    rescores: spec.rescores,
    method: spec.recipe.name,
    sweep: spec.sweep,
    lineage: spec.lineage,
    profile: resources.profile,
    environment: spec.environments.map(describeEnvironment)[0] ?? null,
    environments: spec.environments.map((one) => environmentView(run, spec, one)),
    episodes: episodesView(run),
    out_dir: runLayout(storageRoot, run.id).out,
  };
}

/** As much of the run as this user may see. Every route that answers with a run goes through here. */
export async function describeRun(services: Services, user: UserRow, id: string): Promise<RunDetail> {
  const { db, storageRoot } = services;
  const run = await requireRun(db, user, id);
  const spec = specOf(run);
  const steps = followUpsOf(run);
  const groups = await latestGroups(db, run);
  const generation = await generationTotalsOf(db, spec);
  const environments = environmentDetails(run, spec, groups, generation);
  const stepIds = steps.map((step) => step.run_id);
  const queued =
    stepIds.length > 0
      ? await db.selectFrom('runs').select('id').where('id', 'in', stepIds).orderBy('ordinal').execute()
      : [];
  const published = await outputDatasetOf(db, run.id);
  return {
    ...runView(run, storageRoot),
    report: await reportOf(services, run, user),
    environments,
    groups: groupsView(groups),
    generation: generationView(generation),
    alerts: await alertsOf(db, run, environments),
    faults: faultsView(run),
    rubric: isMix(spec) ? null : (environments[0]?.rubric ?? null),
    judge: spec.judge && { ...spec.judge, ...(await judgeUseOf(db, run.id)) },
    sandbox: spec.sandbox && { faults: run.sandbox_faults },
    retried_by: await visibleRetryOf(db, user, run),
    follow_ups: steps.map((step) => step.operation),
    follow_up_environments: steps.map((step) => step.environments.map(formatReference)[0] ?? null),
    follow_up_run_ids: queued.map(({ id }) => id),
    output_dataset: published ? formatReference(published) : null,
    // The job chose these words, as it did its log's.
    hparams: (await mayReadContent(db, user, run)) ? (parseJson(run.hparams) as JsonObject) : {},
    spec: specView(spec),
  };
}

async function alertsOf(db: Db, run: RunRow, environments: Run['environments']): Promise<RunDetail['alerts']> {
  const alerts = await readAlerts(db, run.id);
  // A run can be too short for its fault rate to count, and its exit code says nothing of this.
  const unnoticed = environments.flatMap(({ ref, episodes: { faulted, scored } }) => {
    const label = environments.length > 1 ? `${ref}: ` : '';
    const isNoticed = alerts.some(
      ({ code, message }) => code === 'fault_rate' && (!label || message.includes(` ${ref} `)),
    );
    const message = `${label}Every episode that was played to its end faulted. See "tp job samples --status faulted".`;
    return run.ended_at && faulted > 0 && scored === 0 && !isNoticed ? { code: 'nothing_scored', message } : [];
  });
  return [...alerts, ...unnoticed];
}

/** The API shows version 1 of the spec, which programs were written against, with `environments` added. */
export function specView(spec: JobSpec): JsonObject {
  // A key passed by `--env-var` belongs in `tp secret`, but is still not shown to everyone who may see the run.
  const env = Object.entries(spec.env).map(([name, value]) => [name, soundsSecret(name, value) ? '***' : value]);
  // An external service's address may be all that guards it.
  const sandbox = spec.sandbox?.kind === 'fusion' ? { ...spec.sandbox, url: '***' } : spec.sandbox;
  const environments = spec.environments.map((one) => (isServed(one) ? one : { ...one, url: new URL(one.url).origin }));
  return { ...withVersion1Fields({ ...spec, environments, sandbox, env: Object.fromEntries(env) }), spec_version: 1 };
}
