import { homedir } from 'node:os';
import type { SubmissionInput } from '../../contract/api/submission.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import { soundsSecret, VARIABLE_NAME, VARIABLE_NAME_RULE } from '../../contract/job-environment.ts';
import { isWeight, WEIGHT_RULE } from '../../contract/mix.ts';
import type { Operation } from '../../contract/operation.ts';
import type { ListedFile } from '../../files/list-files.ts';
import { CORE_VERSION } from '../../installation/installation.ts';
import { detectRuntimeOrNode } from '../../isolation/runtime.ts';
import { findRecipe } from '../../recipes/catalog/catalog.ts';
import { resolveConfig } from '../../recipes/config.ts';
import { DURATION_RULE, parseTimeLimit } from '../../text/duration.ts';
import { stepNumber } from '../input/options.ts';
import { type Experiment, readConfig, readPluginLock, readRecipeLock } from '../project/experiment.ts';
import { listPackage } from '../project/package.ts';
import { readTaskList } from './task-list.ts';

export interface SubmitFlags {
  profile?: string[];
  environment?: string[];
  model?: string;
  image?: string;
  set?: string[];
  envVar?: string[];
  secret?: string[];
  dataset?: string[];
  volume?: string[];
  outputDataset?: string;
  initFrom?: string;
  runId?: string;
  step?: number | 'best';
  tasks?: string;
  samples?: number;
  limit?: number;
  then?: ('eval' | 'export')[];
  timeLimit?: string;
  priority?: number;
  retries?: number;
}

export interface Draft {
  submission: Omit<SubmissionInput, 'package_digest'>;
  files: ListedFile[];
  warnings: string[];
}

/** All of a submission that this machine knows. What is wrong with the project is found here, before any upload. */
export async function draftSubmission(
  experiment: Experiment,
  operation: Operation,
  flags: SubmitFlags,
): Promise<Draft> {
  const { project, name } = experiment;
  const recipe = readRecipeLock(experiment);
  const configuration = { experiment: name, config: readConfig(experiment), set: flags.set ?? [], model: flags.model };
  const config = resolveConfig(findRecipe(recipe.name), configuration);
  const pythonWarnings: string[] = [];
  const [{ files, provenance, warnings }, runtime] = await Promise.all([
    listPackage(experiment),
    detectRuntimeOrNode([homedir(), project.root], (failure) => {
      // Without a Python that is only slow, the job's command would silently run with some other one.
      if (failure.isSlow) throw failure;
      pythonWarnings.push(failure.message);
    }),
  ]);
  const submission = {
    ...configuration,
    operation,
    project: project.name,
    recipe,
    profiles: flags.profile,
    image: flags.image,
    time_limit_s: flags.timeLimit === undefined ? undefined : readTimeLimit(flags.timeLimit),
    priority: flags.priority,
    retries: flags.retries,
    ...readEnvironments(flags.environment ?? []),
    datasets: flags.dataset,
    volumes: flags.volume,
    plugins: readPluginLock(experiment),
    output_dataset: flags.outputDataset,
    ...readCheckpoint(flags),
    tasks: flags.tasks === undefined ? undefined : await readTaskList(flags.tasks),
    samples: flags.samples,
    limit: flags.limit,
    follow_with: flags.then,
    env: Object.fromEntries((flags.envVar ?? []).map(readVariable)),
    secrets: flags.secret,
    provenance: { core_version: CORE_VERSION, ...provenance },
    runtime,
  };
  const exposed = Object.entries(submission.env)
    .filter(([variable, value]) => soundsSecret(variable, value))
    .map(
      ([variable]) => `--env-var ${variable} is stored with the run, unencrypted. Use "tp secret set" and --secret.`,
    );
  return { submission, files, warnings: [...config.warnings, ...warnings, ...pythonWarnings, ...exposed] };
}

/** One without a weight goes in the field that older servers know. */
function readEnvironments(texts: string[]): Pick<SubmissionInput, 'environment' | 'environments'> {
  const environments = texts.map((text) => {
    const [, ref = text, weight] = /^(.*?)=(.*)$/s.exec(text) ?? [];
    if (weight === undefined) return { ref };
    if (/^[\d.e+-]+$/i.test(weight) && isWeight(Number(weight))) return { ref, weight: Number(weight) };
    throw new TrainplaneError('usage', `--environment ${text}: ${WEIGHT_RULE}, as in ${ref}=3.`);
  });
  const [first, second] = environments;
  return second || first?.weight ? { environments } : { environment: first?.ref };
}

function readTimeLimit(text: string): number {
  const seconds = parseTimeLimit(text);
  if (seconds === undefined) throw new TrainplaneError('usage', `--time-limit ${text}: ${DURATION_RULE}.`);
  return seconds;
}

/** `run/<id>/checkpoint@step=N` is how TunePlane writes it. */
function readCheckpoint({ initFrom, runId, step }: SubmitFlags): Pick<SubmissionInput, 'input_run_id' | 'step'> {
  const text = initFrom ?? runId;
  if (text === undefined) return { step };
  const [, id, spelt] = /^(?:run\/)?([^/@]+)(?:\/checkpoint)?(?:@step=(\d{1,15}|best))?$/.exec(text) ?? [];
  if (id) return { input_run_id: id, step: step ?? (spelt ? stepNumber(spelt) : undefined) };
  throw new TrainplaneError(
    'usage',
    `"${text}" is not a run's id. Give the id alone, and pick a checkpoint with --step.`,
  );
}

function readVariable(assignment: string): [string, string] {
  const [name = '', ...value] = assignment.split('=');
  if (value.length > 0 && VARIABLE_NAME.test(name)) return [name, value.join('=')];
  throw new TrainplaneError('usage', `--env-var ${name}: write NAME=value. In the name, ${VARIABLE_NAME_RULE}.`);
}
