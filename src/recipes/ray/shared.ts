// What verl and SkyRL have in common: dotted keys on a command line, and a Ray cluster of the job's own.
import * as z from 'zod';
import { TrainplaneError } from '../../contract/errors.ts';
import type { ServedEnvironment } from '../../contract/job-spec.ts';
import { type JsonObject, stringifyJson } from '../../contract/json.ts';
import { suggestion } from '../../text/spelling.ts';
import { COMMON_KEYS, MODEL_PARAMETER, requireEnvironmentToLearnFrom } from '../common.ts';
import { EVAL_PARAMETER, evalSchema, HUGGING_FACE_VARIABLES } from '../huggingface/steps.ts';
import { type DecidedKeys, flattenKeys, fromJob, keyOf, refuseDecidedKeys } from '../overrides.ts';
import type { CheckpointLayout, CommandRequest } from '../recipe.ts';

export interface Framework {
  name: string;
  /** The top-level keys of its config. */
  sections: string[];
  decided: DecidedKeys;
  /** The keys for how many tasks a step draws, and how many rollouts each gets. */
  batchKey: string;
  groupKey: string;
  /** The Python module that prepares the job and starts it. */
  launcher: string;
  checkpoints: CheckpointLayout;
}

export const RAY_VARIABLES = {
  ...HUGGING_FACE_VARIABLES,
  VLLM_NO_USAGE_STATS: '1',
  DO_NOT_TRACK: '1',
  RAY_COLOR_PREFIX: '0',
};

export const RAY_PARAMETERS = {
  model: MODEL_PARAMETER,
  validation: 'The share of the train split to hold back, seeded, and chart as validation/reward',
  imports: 'Python modules of the experiment to import before training, such as one that registers a loss',
  eval: EVAL_PARAMETER,
};

const OWN_KEYS = {
  ...COMMON_KEYS,
  imports: z.array(z.string().regex(/^[\w.]+$/, 'name a Python module.')).nullish(),
  eval: evalSchema.nullish(),
};

export const sameAs = (key: string) => `\${${key}}`;
// These variables are set by `tuneplane._methods.ray_training`.
export const MODEL = fromJob('TRAINPLANE_MODEL');
export const TRAIN_ROWS = fromJob('TRAINPLANE_ROWS_DIR', '/train.jsonl');
export const VALIDATION_ROWS = fromJob('TRAINPLANE_ROWS_DIR', '/validation.jsonl');

export const BY_PROFILE = 'Choose the size with --profile.';
export const BY_ENVIRONMENT = 'Tasks and rewards come from --environment, and "validation" holds some of them back.';
export const BY_RUN = 'Output goes to the run\'s own folder. Go on from it with "tp job resume" or --init-from.';
export const BY_MODEL = 'Set "model", or use --init-from.';

export const decidedAs = (advice: string, keys: string[]): DecidedKeys =>
  Object.fromEntries(keys.map((key) => [key, advice]));

export function configSchemaOf(framework: Framework): z.ZodType<JsonObject> {
  return z.looseObject(OWN_KEYS).superRefine((config, context) => {
    for (const [key, value] of Object.entries(config)) {
      try {
        requireSettable(framework, Object.keys(frameworkKeys({ [key]: value }, 'this')), 'this');
      } catch (error) {
        if (!(error instanceof TrainplaneError)) throw error;
        context.addIssue({ code: 'custom', path: [key], message: error.message });
      }
    }
  });
}

/** The framework's own settings, by dotted key. */
export function frameworkKeys(config: JsonObject, configName: string): JsonObject {
  return flattenKeys(Object.fromEntries(Object.entries(config).filter(([key]) => !(key in OWN_KEYS))), configName);
}

/** All that is set below `section`, by the rest of its key. */
export function keysBelow(settings: JsonObject, section: string): JsonObject {
  const entries = Object.entries(settings).map(([key, value]) => [keyOf(key), value] as const);
  return Object.fromEntries(
    entries.flatMap(([key, value]) => (key.startsWith(`${section}.`) ? [[key.slice(section.length + 1), value]] : [])),
  );
}

/** A count that another setting follows from. The profile's overrides come last, and so they win. */
export function countOf(key: string, settings: JsonObject, overrides: string[], fallback: number): number {
  const overridden = overrides.findLast((override) => keyOf(override) === key)?.split('=')[1];
  const value = overridden ?? Object.entries(settings).findLast(([own]) => keyOf(own) === key)?.[1] ?? fallback;
  if (Number.isInteger(Number(value)) && Number(value) > 0) return Number(value);
  throw new TrainplaneError('invalid_input', `${key} is "${value}". Give a whole number above 0.`);
}

/** Refuses a training job that the framework could not run. */
export function requireTrainable(framework: Framework, request: CommandRequest): ServedEnvironment | null {
  const { profile, gpus, pools, overrides } = request.resources;
  const environment = requireEnvironmentToLearnFrom(request);
  if (gpus === 0) {
    throw new TrainplaneError(
      'profile_invalid',
      `${framework.name} trains only on GPUs, and the profile ${profile} has none. Choose another with --profile, or use trl/grpo.`,
    );
  }
  if (pools.length > 1) {
    throw new TrainplaneError(
      'profile_invalid',
      `This method has ${framework.name} train and generate on the same GPUs. Give one --profile, and not ${pools.length}.`,
    );
  }
  requireSettable(framework, overrides, `The profile ${profile}`);
  return environment;
}

/** What comes before the framework's arguments. */
export function launcherCommand(framework: Framework, request: CommandRequest, settings: JsonObject): string[] {
  const { launcher, checkpoints, batchKey, groupKey } = framework;
  const count = (key: string) => countOf(key, settings, request.resources.overrides, 1);
  if (count(groupKey) < 2) {
    throw new TrainplaneError('invalid_input', `GRPO compares the rollouts of a task. Set ${groupKey} to 2 or more.`);
  }
  const { model, validation, imports } = request.config;
  const batch = { key: batchKey, size: count(batchKey) };
  return ['python3', '-m', launcher, stringifyJson({ model, validation, imports, checkpoints, batch })];
}

function requireSettable({ name, sections, decided }: Framework, overrides: string[], source: string): void {
  refuseDecidedKeys(overrides, decided, source);
  for (const key of overrides.map(keyOf)) {
    const [section = ''] = key.split('.');
    if (sections.includes(section)) continue;
    const advice = suggestion(section, [...sections, ...Object.keys(OWN_KEYS)]);
    const lacking = key === section ? 'such key' : `"${section}"`;
    throw new TrainplaneError('invalid_input', `${source} sets ${key}, and ${name} has no ${lacking}. ${advice}`);
  }
}
