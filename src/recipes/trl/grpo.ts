import * as z from 'zod';
import { requireEnvironmentToLearnFrom } from '../common.ts';
import type { CommandRequest, Recipe } from '../recipe.ts';
import { GRPO_FIELDS } from './fields.ts';
import { evalOrExportCommand, SHARED_KEYS, SHARED_PARAMETERS, schemaWith, TRL, trainingCommand } from './shared.ts';

const CONFIG = `# Any key of TRL's GRPOConfig works here. "tp methods trl/grpo" lists the others.
model: Qwen/Qwen2.5-0.5B-Instruct
validation: 0.05 # of the train split; pick checkpoints by validation/reward, never by the eval split

max_steps: 200
save_steps: 50
learning_rate: 2.0e-6
num_generations: 8
per_device_train_batch_size: 8
max_completion_length: 512
# lora: {r: 16, lora_alpha: 32}
`;

export const GRPO_KEYS = {
  ...SHARED_KEYS,
  reward_funcs: z.array(z.string().regex(/^[\w.]+:\w+$/, 'write module:function.')).nullish(),
};

export const GRPO_PARAMETERS = {
  ...SHARED_PARAMETERS,
  reward_funcs: "Reward functions of your own, as module:function, to add to the environment's",
};

const schema = schemaWith(GRPO_FIELDS, GRPO_KEYS);

export const trlGrpo: Recipe = {
  ...TRL,
  spansNodes: true,
  name: 'trl/grpo',
  mixes: 'any',
  summary: "GRPO on an environment, with TRL. Any key of TRL's GRPOConfig can be set too",
  parameters: GRPO_PARAMETERS,
  configSchema: schema,
  template: { 'config.yaml': CONFIG },
  command: (request) => grpoCommand(request, 'tuneplane._methods.trl_grpo', schema),
};

export function grpoCommand(request: CommandRequest, module: string, configSchema: z.ZodObject): string[] {
  if (request.operation !== 'train') return evalOrExportCommand(request);
  requireEnvironmentToLearnFrom(request);
  return trainingCommand(request, module, configSchema, request.config);
}
