import { isJsonObject, type JsonObject } from '../../contract/json.ts';
import { refuseDecidedKeys } from '../overrides.ts';
import type { CommandRequest, Recipe } from '../recipe.ts';
import { grpoCommand } from '../trl/grpo.ts';
import { DEEPSPEED_EXTRA, evalOrExportCommand, SHARED_PARAMETERS, TORCH, TRL, vllmExtra } from '../trl/shared.ts';
import { axolotlSchema, DECIDED } from './schema.ts';

const VERSION = '0.21.0';
const CONFIG = `# Axolotl's own keys work here. "tp methods axolotl/grpo" lists the others.
model: Qwen/Qwen2.5-0.5B-Instruct
validation: 0.05 # of the train split; pick checkpoints by validation/reward, never by the eval split

adapter: lora
lora_r: 16
lora_alpha: 32
lora_target_linear: true

max_steps: 200
save_steps: 50
learning_rate: 1.0e-5
micro_batch_size: 8
trl:
  num_generations: 8
  max_completion_length: 512
`;

const { lora: _, ...sharedParameters } = SHARED_PARAMETERS;

export const axolotlGrpo: Recipe = {
  ...TRL,
  name: 'axolotl/grpo',
  mixes: 'any',
  summary: "GRPO on an environment, with Axolotl. The keys of Axolotl's own config can be set too",
  version: '1.0.0',
  frameworkVersion: VERSION,
  runtimeId: `axolotl-${VERSION}`,
  runtime: {
    distribution: 'axolotl',
    python: '==3.12.*',
    requirements: [`axolotl==${VERSION}`, TORCH],
    extras: { vllm: vllmExtra('trl.use_vllm'), deepspeed: DEEPSPEED_EXTRA },
  },
  variables: { ...TRL.variables, AXOLOTL_DO_NOT_TRACK: '1' },
  parameters: {
    ...sharedParameters,
    trl: "Axolotl's GRPO settings. Its reward_funcs, as module.function, are added to the environment's",
    plugin_args: 'The keys that the plugins under "plugins" add to the config',
  },
  configSchema: axolotlSchema,
  template: { 'config.yaml': CONFIG },
  command,
};

function command(request: CommandRequest): string[] {
  if (request.operation !== 'train') return evalOrExportCommand({ ...request, config: inTrlTerms(request.config) });
  refuseDecidedKeys(request.resources.overrides, DECIDED, `The profile ${request.resources.profile}`);
  return grpoCommand(request, 'tuneplane._methods.axolotl_grpo', axolotlSchema);
}

/** An evaluation must load and prompt the model as training did. */
function inTrlTerms(config: JsonObject): JsonObject {
  const trl = isJsonObject(config.trl) ? config.trl : {};
  return {
    ...config,
    max_completion_length: trl.max_completion_length,
    chat_template_kwargs: trl.chat_template_kwargs ?? config.chat_template_kwargs,
    model_init_kwargs: { revision: config.revision_of_model ?? config.model_revision },
  };
}
