import * as z from 'zod';
import type { Recipe } from '../recipe.ts';
import { GRPO_FIELDS } from '../trl/fields.ts';
import { GRPO_KEYS, GRPO_PARAMETERS, grpoCommand } from '../trl/grpo.ts';
import { DEEPSPEED_EXTRA, schemaWith, TORCH, TRL, vllmExtra } from '../trl/shared.ts';

const VERSION = '2026.10.9';
const CONFIG = `# Any key of TRL's GRPOConfig works here. "tp methods unsloth/grpo" lists the others.
model: Qwen/Qwen2.5-0.5B-Instruct
validation: 0.05 # of the train split; pick checkpoints by validation/reward, never by the eval split

unsloth: {max_seq_length: 2048, load_in_4bit: false}
lora: {r: 16, lora_alpha: 32}

max_steps: 200
save_steps: 50
learning_rate: 1.0e-5
num_generations: 8
per_device_train_batch_size: 8
gradient_accumulation_steps: 1
max_completion_length: 512
`;

/** Unsloth needs an older TRL and transformers than trl/grpo has. */
export const UNSLOTH_FIELDS = GRPO_FIELDS.filter((field) => !field.startsWith('activation_checkpointing'));

const loading = z.looseObject({
  max_seq_length: z.int().positive().optional(),
  load_in_4bit: z.boolean().optional(),
  load_in_8bit: z.boolean().optional(),
  model_name: z.never('name the model with "model".').optional(),
  full_finetuning: z.never('leave out "lora" to train all the weights.').optional(),
});

const schema = schemaWith(UNSLOTH_FIELDS, { ...GRPO_KEYS, unsloth: loading.nullish() }).refine(
  (config) => config.lora || !isQuantised(config.unsloth),
  { path: ['unsloth'], message: 'quantised weights cannot be trained. Add "lora", or load them whole.' },
);

export const unslothGrpo: Recipe = {
  ...TRL,
  name: 'unsloth/grpo',
  mixes: 'any',
  summary: "GRPO on an environment, with Unsloth. Any key of TRL's GRPOConfig can be set too",
  version: '1.0.0',
  frameworkVersion: VERSION,
  runtimeId: `unsloth-${VERSION}`,
  runtime: {
    distribution: 'unsloth',
    python: '>=3.11',
    requirements: [`unsloth==${VERSION}`, `unsloth-zoo==${VERSION}`, 'trl==1.15.0', 'transformers==5.17.0', TORCH],
    extras: { vllm: vllmExtra('use_vllm', 'unsloth.fast_inference'), deepspeed: DEEPSPEED_EXTRA },
  },
  variables: { ...TRL.variables, UNSLOTH_DISABLE_STATISTICS: '1' },
  parameters: {
    ...GRPO_PARAMETERS,
    lora: 'Train an adapter, with these arguments of FastLanguageModel.get_peft_model, such as {r: 16}',
    unsloth: 'Arguments of FastLanguageModel.from_pretrained, such as {max_seq_length: 4096, load_in_4bit: true}',
  },
  configSchema: schema,
  template: { 'config.yaml': CONFIG },
  command: (request) => grpoCommand(request, 'tuneplane._methods.unsloth_grpo', schema),
};

function isQuantised(options: unknown): boolean {
  const { load_in_4bit, load_in_8bit } = loading.safeParse(options).data ?? {};
  return Boolean(load_in_4bit || load_in_8bit);
}
