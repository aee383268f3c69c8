import * as z from 'zod';
import { TrainplaneError } from '../../contract/errors.ts';
import { type JsonObject, stringifyJson } from '../../contract/json.ts';
import { nearestSpelling } from '../../text/spelling.ts';
import { COMMON_KEYS, MODEL_PARAMETER } from '../common.ts';
import { turnsOn } from '../extras.ts';
import {
  EVAL_PARAMETER,
  evalSchema,
  HUGGING_FACE_VARIABLES,
  processPerGpu,
  stepCommand,
  TRAINER_CHECKPOINTS,
  torchrun,
} from '../huggingface/steps.ts';
import type { CommandRequest, Extra, Recipe } from '../recipe.ts';

const VERSION = '1.20.0';
const DECIDED_BY_THE_PLATFORM = [
  'output_dir',
  'resume_from_checkpoint',
  'local_rank',
  'remove_unused_columns',
  'hub_token',
];
const NUMBERS =
  /^(?!auto_find)(learning_rate|beta|temperature|top_p|weight_decay|max_grad_norm|num_train_epochs|num_generations|max_steps|seed|.*_(batch_size|steps|length))$/;

/** Each release of vLLM needs one of PyTorch. This pair is the newest that TRL, Unsloth and Axolotl all resolve with. */
export const TORCH = 'torch==2.13.0';
export const vllmExtra = (...keys: string[]): Extra => ({ keys, requirements: ['vllm==0.30.0'], hasKernels: true });
export const DEEPSPEED_EXTRA: Extra = { keys: ['deepspeed'], requirements: ['deepspeed==0.19.9'] };

export const TRL = {
  version: '1.0.0',
  frameworkVersion: VERSION,
  runtimeId: `trl-${VERSION}`,
  runtime: {
    distribution: 'trl',
    python: '>=3.11',
    requirements: [
      `trl==${VERSION}`,
      TORCH,
      'transformers==5.27.1',
      'accelerate==1.16.0',
      'datasets==5.2.0',
      'peft==0.22.0',
    ],
    extras: { vllm: vllmExtra('use_vllm'), deepspeed: DEEPSPEED_EXTRA },
  },
  protocols: ['openenv', 'openenv-remote'],
  variables: { ...HUGGING_FACE_VARIABLES, TRL_EXPERIMENTAL_SILENCE: '1' },
  checkpoints: TRAINER_CHECKPOINTS,
} satisfies Partial<Recipe>;

export const SHARED_PARAMETERS = {
  model: MODEL_PARAMETER,
  validation: 'The share of the training data to hold back, seeded, and chart as validation/*',
  lora: "Train an adapter, with these settings of PEFT's LoraConfig, such as {r: 16}",
  chat_template: "Replaces the model's: a Jinja file of the experiment, or one of TRL's by name, such as qwen2_5",
  eval: EVAL_PARAMETER,
};

export const SHARED_KEYS = {
  ...COMMON_KEYS,
  lora: z.record(z.string(), z.unknown()).nullish(),
  chat_template: z.string().nullish(),
  eval: evalSchema.nullish(),
};

/** The method's own keys beside the framework's. Any other is refused. */
export function schemaWith(fields: string[], own: z.ZodRawShape): z.ZodObject {
  const decided = z.never('the platform decides this. Remove it.').optional();
  // A framework has hundreds of fields, and a schema for each would slow every submit.
  const [number, anything] = [z.number().nullish(), z.unknown().optional()];
  const schemaOf = (field: string) =>
    DECIDED_BY_THE_PLATFORM.includes(field) ? decided : NUMBERS.test(field) ? number : anything;
  return z.strictObject({ ...Object.fromEntries(fields.map((field) => [field, schemaOf(field)])), ...own });
}

export function trainingCommand(
  request: CommandRequest,
  module: string,
  schema: z.ZodObject,
  settings: JsonObject,
): string[] {
  const { resources } = request;
  const known = Object.keys(schema.shape).filter((key) => !DECIDED_BY_THE_PLATFORM.includes(key));
  for (const override of resources.overrides) {
    const [key = ''] = override.split(/[.=]/);
    if (known.includes(key)) continue;
    const nearest = nearestSpelling(key, known);
    throw new TrainplaneError(
      'profile_invalid',
      `The profile ${resources.profile} overrides "${key}", which this method does not have. ` +
        `${nearest ? `Did its author mean "${nearest}"? ` : ''}Choose another profile, or have server.yaml corrected.`,
    );
  }
  // Without a launcher's variables DeepSpeed looks for MPI, even in a single process.
  const launch = turnsOn(DEEPSPEED_EXTRA, settings, resources.overrides) ? torchrun : processPerGpu;
  return [...launch(request, module), stringifyJson(settings), ...resources.overrides];
}

export function evalOrExportCommand(request: CommandRequest): string[] {
  const {
    model,
    eval: options,
    chat_template,
    chat_template_kwargs,
    trust_remote_code,
    model_init_kwargs,
  } = request.config;
  const loading = { chat_template, chat_template_kwargs, trust_remote_code, model_init_kwargs };
  const max_tokens = request.config.max_completion_length;
  return stepCommand(request, { model, ...loading, eval: options, max_tokens, checkpoints: TRAINER_CHECKPOINTS });
}
