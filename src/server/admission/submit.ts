import type { Submission } from '../../contract/api/submission.ts';
import { ENDPOINT_EVAL_METHOD, ENDPOINT_ROLLOUT_METHOD } from '../../contract/endpoint-methods.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import type { JobSpec, ServedEnvironment } from '../../contract/job-spec.ts';
import { remoteEnvironments, servedEnvironments } from '../../contract/run-environment.ts';
import { traitsOf } from '../../environments/drivers/catalog/lookup.ts';
import { capabilitiesOf } from '../../executors/catalog/lookup.ts';
import { digestOf, hexOf } from '../../files/digest.ts';
import { identityOf, lockedRecipe, runtimeOwnerOf } from '../../recipes/catalog/catalog.ts';
import { resolveConfig } from '../../recipes/config.ts';
import type { Plan } from './admission.ts';
import type { Applicant } from './applicant.ts';
import { admitStep } from './checkpoints.ts';
import { admitEnvironments, requireProtocolOf } from './environment.ts';
import * as inputs from './inputs.ts';
import { evaluatedAfter, namedIn, requireSoundMix, trainedOn } from './mix.ts';
import { resolveResources } from './resources.ts';
import { admitMethodRuntime, admitServerRuntime } from './runtimes.ts';
import { selectTasks } from './selection.ts';
import { termsFor } from './terms.ts';

/** Drafts the specs of a submission and of its `--then` steps, with every reference pinned to a version. */
export async function draftSubmission(applicant: Applicant, submission: Submission): Promise<Plan> {
  if (submission.samples && ![submission.operation, ...submission.follow_with].includes('eval'))
    throw new TrainplaneError('invalid_input', '--samples is for an evaluation. Leave it out, or add --then eval.');
  if (submission.limit && submission.operation !== 'eval' && submission.recipe.name !== ENDPOINT_ROLLOUT_METHOD)
    throw new TrainplaneError('invalid_input', '--limit is for an evaluation or a rollout. Leave it out.');
  if (submission.tasks && submission.operation !== 'train')
    throw new TrainplaneError(
      'invalid_input',
      '--tasks is for training, since a score over chosen tasks says little. Leave it out, or use --limit.',
    );
  if (submission.operation === 'eval' && submission.follow_with.length > 0)
    throw new TrainplaneError(
      'invalid_input',
      "An evaluation's output may hold held-out tasks, so no step can follow it. Put --then on the training run.",
    );
  const spec = await draftOne(applicant, submission);
  const followUps: JobSpec[] = [];
  for (const operation of new Set(submission.follow_with)) {
    const step = { ...submission, operation, environments: undefined, output_dataset: undefined, step: undefined };
    for (const environment of operation === 'eval' ? await evaluatedAfter(applicant, spec) : [undefined])
      followUps.push(await draftOne(applicant, { ...step, environment }, spec));
  }
  return { spec, followUps };
}

async function draftOne(applicant: Applicant, submission: Submission, follows?: JobSpec): Promise<JobSpec> {
  const { services, settings } = applicant;
  const { operation, project, experiment, package_digest } = submission;
  const recipe = lockedRecipe(submission.recipe, experiment);
  const config = resolveConfig(recipe, submission);
  const runtimeOwner = runtimeOwnerOf(recipe, config.values);
  const inputRun = follows ?? (await inputs.admitInputRun(applicant, submission));
  if (inputRun?.recipe.name === ENDPOINT_ROLLOUT_METHOD)
    throw new TrainplaneError(
      'invalid_input',
      `${inputRun.run_id} played an endpoint's model, and has no checkpoint. Train on "tp dataset from-run ${inputRun.run_id}" instead.`,
    );
  const step = await admitStep(applicant, inputRun, submission.step);
  const named = namedIn(submission);
  const takesDefault = named.length === 0 && operation === 'eval' && inputRun;
  const whole = await admitEnvironments(applicant, operation, takesDefault ? trainedOn(inputRun) : named);
  const environments = operation === 'train' ? await selectTasks(services, whole, submission) : whole;
  requireSoundMix(recipe, environments);
  requireProtocolOf(recipe, environments);
  const terms = await termsFor(applicant, {
    operation,
    environments,
    resources: resolveResources(submission, settings),
    image: { runtimeId: runtimeOwner.runtimeId, asked: submission.image },
  });
  const { resources, sandbox, containers } = terms;
  // Admission has this rule too. Here it comes before the advice to install a runtime that the profile could not use.
  recipe.requireResources?.(resources);
  const datasets = await inputs.admitDatasets(applicant, submission.datasets);
  const lineage = { input_run_id: inputRun?.run_id ?? null, step, resumed_from: [] };
  const served = servedEnvironments({ environments });
  const isRemote = remoteEnvironments({ environments }).length > 0;
  const modelUrl = recipe.name === ENDPOINT_EVAL_METHOD ? String(config.values.model_url) : undefined;
  return {
    ...terms,
    project,
    experiment,
    operation,
    package_digest,
    config: config.text,
    command: recipe.command({
      resources,
      sandbox,
      datasets,
      lineage,
      environment: served[0] ?? null,
      isRemote,
      hasTools: isRemote || served.some(({ serving }) => traitsOf(serving).hasTools),
      operation,
      config: config.values,
      configName: config.name,
      runsOnEachNode: !capabilitiesOf(resources).runsOnServer,
    }),
    model: typeof config.values.model === 'string' ? config.values.model : null,
    evaluation:
      operation === 'eval'
        ? { samples: submission.samples ?? 1, limit: limitOf(submission, served), model_url: modelUrl }
        : null,
    rescores: null,
    recipe: identityOf(recipe),
    provenance: { ...submission.provenance, config_sha: hexOf(digestOf(config.text)) },
    environments,
    datasets,
    lineage,
    runtime: submission.runtime ?? (await admitServerRuntime(services, { environments, containers })),
    method_runtime: containers ? null : await admitMethodRuntime(services.home, settings, runtimeOwner),
    method_env: runtimeOwner.variables ?? {},
    plugins: await inputs.admitPlugins(applicant, submission.plugins),
    volumes: await inputs.admitVolumes(applicant, submission.volumes),
    output_dataset: await inputs.admitOutputDataset(applicant, submission),
    env: submission.env,
    secrets: submission.secrets,
    priority: submission.priority,
    retries: submission.retries,
  };
}

function limitOf({ limit }: Submission, [environment]: ServedEnvironment[]): number | undefined {
  if (limit === undefined) return undefined;
  if (environment) return limit < environment.task_count ? limit : undefined;
  throw new TrainplaneError('invalid_input', '--limit needs an environment whose tasks are served here. Leave it out.');
}
