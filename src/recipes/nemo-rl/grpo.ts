import * as z from 'zod';
import { TrainplaneError } from '../../contract/errors.ts';
import type { Resources } from '../../contract/job-spec.ts';
import { stringifyJson } from '../../contract/json.ts';
import { COMMON_KEYS, MODEL_PARAMETER, requireRunToExport } from '../common.ts';
import { HUGGING_FACE_VARIABLES } from '../huggingface/steps.ts';
import { flattenKeys, formatOverrides, refuseDecidedKeys } from '../overrides.ts';
import type { CheckpointLayout, CommandRequest, Recipe } from '../recipe.ts';
import { CHECKPOINT_FOLDER, DECIDED_KEYS, nemoRlOverrides } from './overrides.ts';

const VERSION = '0.8.1';
const BASE_CONFIG = 'examples/configs/grpo_math_1B.yaml';

const CONFIG = `# Any other key overrides NeMo-RL's ${BASE_CONFIG}. Write ++key for one that it lacks.
model: Qwen/Qwen2.5-1.5B-Instruct
validation: 0.05 # of the train split; pick checkpoints by validation/accuracy, never by the eval split

grpo:
  max_num_steps: 200
  max_num_epochs: 100
  num_prompts_per_step: 32
  num_generations_per_prompt: 8
policy:
  train_global_batch_size: 256
  max_total_sequence_length: 4096
  optimizer: {kwargs: {lr: 1.0e-6}}
  # "tp eval", "tp export" and --init-from read these Hugging Face copies.
  automodel_cfg: {checkpoint: {save_consolidated: every}}
  generation:
    vllm_cfg:
      ++http_server_serving_chat_kwargs: {enable_auto_tools: true, tool_parser: hermes} # the parser is the model's
`;

const CHECKPOINTS: CheckpointLayout = {
  folder: CHECKPOINT_FOLDER,
  prefix: 'step_',
  model: 'policy/weights/model/consolidated',
  marker: 'policy/weights/model/consolidated/config.json',
};

export const nemoRlGrpo: Recipe = {
  name: 'nemo-rl/grpo',
  version: '1.0.0',
  summary: "GRPO on a nemo-gym environment, with NeMo-RL. Any key of NeMo-RL's config can be set too",
  frameworkVersion: VERSION,
  runtimeId: `nemo-rl-${VERSION}`,
  runtime: {
    distribution: 'nemo-rl',
    python: '>=3.13',
    requirements: [],
    manualInstall: 'run "uv sync" in a checkout of NeMo-RL, which is not on PyPI',
  },
  protocols: ['nemo-gym'],
  variables: { ...HUGGING_FACE_VARIABLES, VLLM_NO_USAGE_STATS: '1' },
  checkpoints: CHECKPOINTS,
  parameters: {
    model: MODEL_PARAMETER,
    validation: 'The share of the train split to hold back, seeded, and chart as validation/*',
    base_config: `The config that the other keys override, as a path in NEMO_RL_DIR. By default ${BASE_CONFIG}`,
  },
  configSchema: z.looseObject({
    ...COMMON_KEYS,
    base_config: z.string().min(1).nullish(),
  }),
  template: { 'config.yaml': CONFIG },
  requireResources: requireCheckout,
  command,
};

function command(request: CommandRequest): string[] {
  const { operation, config, configName, resources, environment } = request;
  if (operation === 'export') {
    requireRunToExport(request);
    return ['python3', '-m', 'tuneplane._methods.nemo_rl_export', stringifyJson({ checkpoints: CHECKPOINTS })];
  }
  if (!environment) throw new TrainplaneError('invalid_input', 'Name a nemo-gym environment with --environment.');
  requireEvenNodes(resources);

  const { model, validation: share, base_config, ...rest } = config;
  const own = formatOverrides(flattenKeys(rest, configName), 'hydra');
  refuseDecidedKeys(own, DECIDED_KEYS, configName);
  refuseDecidedKeys(resources.overrides, DECIDED_KEYS, `The profile ${resources.profile}`);
  const validation = (operation === 'train' && share) || 0;
  const purpose = validation ? 'train and validate' : operation;
  return [
    ...['python3', '-m', 'tuneplane._methods.ray_cluster'],
    ...['python3', '-m', 'tuneplane._methods.nemo_rl_grpo'],
    stringifyJson({ model, validation, base_config: base_config ?? BASE_CONFIG, checkpoints: CHECKPOINTS }),
    ...nemoRlOverrides({ purpose, resources, chosen: [...own, ...resources.overrides] }),
  ];
}

function requireCheckout({ nemo_rl_dir, profile }: Resources): void {
  if (nemo_rl_dir) return;
  throw new TrainplaneError(
    'runtime_unavailable',
    `nemo-rl/grpo needs NEMO_RL_DIR, and the profile ${profile} sets none. Choose another profile, or have an ` +
      `administrator set profiles.${profile}.nemo_rl_dir in server.yaml to a checkout of NeMo-RL.`,
  );
}

function requireEvenNodes({ gpus, nodes, gpus_per_node }: Resources): void {
  if (gpus > 0 && gpus === nodes * gpus_per_node) return;
  const need = gpus === 0 ? 'at least one GPU' : 'as many GPUs on each node as on the others';
  throw new TrainplaneError('profile_invalid', `NeMo-RL needs ${need}. "tp profiles" shows what there is.`);
}
