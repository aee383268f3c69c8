import { randomInt } from 'node:crypto';
import type { Submission } from '../../contract/api/submission.ts';
import { ENDPOINT_EVAL_METHOD } from '../../contract/endpoint-eval.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import { type JobSpec, SPEC_VERSION } from '../../contract/job-spec.ts';
import { environmentOf, soleServedEnvironment } from '../../contract/run-environment.ts';
import { capabilitiesOf } from '../../executors/catalog/lookup.ts';
import { digestOf, hexOf } from '../../files/digest.ts';
import { identityOf, lockedRecipe } from '../../recipes/catalog/catalog.ts';
import { resolveConfig } from '../../recipes/config.ts';
import { secretsFor } from '../accounts/secrets.ts';
import type { UserRow } from '../db/tables.ts';
import { requireNoEvalTasks } from '../integrity/admit-inputs.ts';
import type { Services } from '../services/services.ts';
import { requireCheckpoint } from './checkpoints.ts';
import { admitEnvironments, requireProtocolOf } from './environment.ts';
import { admitContainers, admitIsolation, requireExecutorCanRun } from './executor.ts';
import * as inputs from './inputs.ts';
import { resolveResources } from './resources.ts';
import * as rules from './rules.ts';
import { admitMethodRuntime } from './runtimes.ts';
import { admitSandbox, requireVerifierAvailable } from './scoring.ts';

export interface Admitted {
  spec: JobSpec;
  /** The `--then` steps. They are admitted now, so that one that cannot run is refused before the training starts. */
  followUps: JobSpec[];
}

/** Turns a submission into frozen specs, or refuses it. It stores nothing. */
export async function admit(services: Services, user: UserRow, submission: Submission): Promise<Admitted> {
  if (submission.samples && ![submission.operation, ...submission.follow_with].includes('eval'))
    throw new TrainplaneError('invalid_input', '--samples is for an evaluation. Leave it out, or add --then eval.');
  if (submission.operation === 'eval' && submission.follow_with.length > 0)
    throw new TrainplaneError(
      'invalid_input',
      "An evaluation's output may hold held-out tasks, so no step can follow it. Put --then on the training run.",
    );
  const spec = await admitOne(services, user, submission);
  const followUps: JobSpec[] = [];
  for (const operation of new Set(submission.follow_with)) {
    const environment = operation === 'eval' ? environmentOf(spec)?.ref : undefined;
    const step = { ...submission, operation, environment, output_dataset: undefined, step: undefined };
    followUps.push(await admitOne(services, user, step, spec));
  }
  return { spec, followUps };
}

export function newRunId(): string {
  const alphabet = '23456789abcdefghjkmnpqrstuvwxyz';
  return `run-${Array.from({ length: 10 }, () => alphabet[randomInt(alphabet.length)]).join('')}`;
}

async function admitOne(
  services: Services,
  user: UserRow,
  submission: Submission,
  follows?: JobSpec,
): Promise<JobSpec> {
  const { operation, project, experiment, package_digest } = submission;
  const settings = await services.settings.current();
  const applicant = { db: services.db, user, settings };
  const recipe = lockedRecipe(submission.recipe, experiment);
  const config = resolveConfig(recipe, submission);
  const inputRun = follows ?? (await inputs.admitInputRun(applicant, submission));
  await requireCheckpoint(services.storageRoot, inputRun, submission.step);
  // An evaluation of a run is by default on the environment that it trained on.
  const trainedOn = operation === 'eval' && inputRun ? environmentOf(inputRun)?.ref : undefined;
  const environments = await admitEnvironments(applicant, {
    operation,
    environment: submission.environment ?? trainedOn,
  });
  requireProtocolOf(recipe, environments);
  const resources = resolveResources(submission, settings);
  // What an evaluation could write there, a training run could read.
  if (operation === 'eval') resources.mounts = resources.mounts.map(({ path }) => ({ path, writable: false }));
  const containers = admitContainers(settings, resources, { runtimeId: recipe.runtimeId, asked: submission.image });
  const grounds = {
    environments,
    resources,
    sandbox: await admitSandbox(services, settings, { environments, resources }),
    datasets: await inputs.admitDatasets(applicant, submission.datasets),
    lineage: { input_run_id: inputRun?.run_id ?? null, step: submission.step, resumed_from: [] },
  };

  const modelUrl = recipe.name === ENDPOINT_EVAL_METHOD ? String(config.values.model_url) : undefined;
  const spec: JobSpec = {
    spec_version: SPEC_VERSION,
    run_id: newRunId(),
    user: user.name,
    project,
    experiment,
    operation,
    package_digest,
    config: config.text,
    command: recipe.command({
      ...grounds,
      environment: soleServedEnvironment(grounds),
      operation,
      config: config.values,
      configName: config.name,
      runsOnEachNode: !capabilitiesOf(resources).runsOnServer,
    }),
    model: typeof config.values.model === 'string' ? config.values.model : null,
    evaluation: operation === 'eval' ? { samples: submission.samples ?? 1, model_url: modelUrl } : null,
    rescores: null,
    recipe: identityOf(recipe),
    provenance: { ...submission.provenance, config_sha: hexOf(digestOf(config.text)) },
    ...grounds,
    containers,
    isolation: await admitIsolation(services, settings, { ...grounds, containers }),
    runtime: submission.runtime ?? (await services.machine.runtime()),
    method_runtime: containers ? null : await admitMethodRuntime(services.home, settings, recipe),
    method_env: recipe.variables ?? {},
    judge: settings.judge ? { model: settings.judge.model } : null,
    plugins: await inputs.admitPlugins(applicant, submission.plugins),
    volumes: await inputs.admitVolumes(applicant, submission.volumes),
    output_dataset: await inputs.admitOutputDataset(applicant, submission),
    env: submission.env,
    secrets: submission.secrets,
    supervision: {
      ingest: settings.ingest,
      secrets_by: settings.secrets_by,
      stop_grace_s: settings.stop_grace,
      monitor_interval_s: settings.monitor_interval,
      watchdog: { action: settings.watchdog, grace_s: settings.watchdog_grace },
      faults: {
        action: settings.fault_action,
        rate: settings.fault_rate,
        window: settings.fault_window,
        grace_s: settings.fault_grace,
      },
      limits: {
        log_bytes: settings.log_limit,
        metric_bytes: settings.metric_limit,
        sample_bytes: settings.sample_limit,
        backlog_bytes: settings.episode_backlog_limit,
      },
    },
  };
  rules.requireWithinQuota(spec, user, settings);
  rules.requireNoReservedVariable(spec);
  rules.requireRuntimeForPlugins(spec);
  await requireExecutorCanRun(services, settings, spec, recipe);
  await requireVerifierAvailable(services, settings, spec);
  await secretsFor(services, spec);
  await requireNoEvalTasks(services, spec);
  return spec;
}
