// NeMo-RL's arguments. It applies them in order to a base config, by Hydra's rules, and resolves `${...}` in the job.
import type { Resources } from '../../contract/job-spec.ts';
import type { JsonObject } from '../../contract/json.ts';
import { type DecidedKeys, formatOverrides, fromJob } from '../overrides.ts';

const OUT = fromJob('TUNEPLANE_OUT_DIR');
const GYM = fromJob('TUNEPLANE_JOB_ENVIRONMENT_DIR');

export const CHECKPOINT_FOLDER = 'checkpoints';

const DATA = 'The tasks come from --environment. To validate, set "validation" to a share of its train split.';
const REMOVE = 'Remove it.';

export const DECIDED_KEYS: DecidedKeys = {
  'cluster.num_nodes': 'Choose it with --profile.',
  'cluster.gpus_per_node': 'Choose it with --profile.',
  'policy.model_name': 'Set "model" instead.',
  'checkpointing.checkpoint_dir': REMOVE,
  'logger.log_dir': REMOVE,
  'data.train': DATA,
  'data.validation': DATA,
  'data.default': DATA,
  'grpo.max_val_samples': DATA,
  'env.should_use_nemo_gym': REMOVE,
  'env.nemo_gym.config_paths': DATA,
  'env.nemo_gym.uv_venv_dir': REMOVE,
  'env.nemo_gym.skip_venv_if_present': REMOVE,
  'env.nemo_gym.is_trajectory_collection': 'Use "tp eval" to play without training.',
  'env.nemo_gym.skip_verification': "Rewards come from the environment's verifier.",
};

export interface Plan {
  purpose: 'train' | 'train and validate' | 'eval';
  resources: Resources;
  /** The config's overrides, then the profile's. */
  chosen: string[];
}

export function nemoRlOverrides(plan: Plan): string[] {
  // An override merges into a section, so the base config's own data and servers have to be emptied first.
  const emptied = { 'data.train': null, 'data.validation': null, 'data.default': null, 'env.nemo_gym': null };
  return [...forced(emptied), ...forced(defaults(plan)), ...plan.chosen, ...forced(decisions(plan))];
}

function defaults({ purpose }: Plan): JsonObject {
  return {
    // The launcher sets the two POLICY variables, once it has found the checkpoint to start from.
    'policy.tokenizer.name': fromJob('POLICY_TOKENIZER'),
    'logger.wandb_enabled': false,
    'logger.mlflow_enabled': false,
    'logger.swanlab_enabled': false,
    'logger.monitor_gpus': false,
    // True spares the disk a copy of each rollout, which the platform records anyway.
    'env.should_log_nemo_gym_responses': true,
    'checkpointing.enabled': true,
    ...(purpose === 'train and validate' && { 'grpo.val_at_end': true }),
  };
}

function decisions({ purpose, resources }: Plan): JsonObject {
  return {
    'cluster.num_nodes': resources.nodes,
    'cluster.gpus_per_node': resources.gpus_per_node,
    'policy.model_name': fromJob('POLICY_MODEL'),
    'checkpointing.checkpoint_dir': `${OUT}/${CHECKPOINT_FOLDER}`,
    'logger.log_dir': `${OUT}/logs`,
    'data.default.dataset_name': 'NemoGymDataset',
    'data.default.env_name': 'nemo_gym',
    'data.default.processor': 'nemo_gym_data_processor',
    'data.default.prompt_file': null,
    'data.default.system_prompt_file': null,
    'grpo.max_val_samples': null,
    'env.should_use_nemo_gym': true,
    'env.nemo_gym.config_paths': [
      'responses_api_models/vllm_model/configs/vllm_model_for_training.yaml',
      `${GYM}/gym.yaml`,
    ],
    // gym.yaml says the same, but NeMo-RL puts NEMO_GYM_VENV_DIR before it.
    'env.nemo_gym.uv_venv_dir': `${GYM}/venvs`,
    ...DATA_BY_PURPOSE[purpose],
  };
}

const rows = (name: string) => `${GYM}/data/${name}.jsonl`;

const DATA_BY_PURPOSE: Record<Plan['purpose'], JsonObject> = {
  train: {
    'data.train.data_path': rows('train'),
    'grpo.val_period': 0,
    'grpo.val_at_start': false,
    'grpo.val_at_end': false,
    'checkpointing.metric_name': null,
  },
  // The launcher cuts the train split into these two.
  'train and validate': { 'data.train.data_path': rows('learn'), 'data.validation.data_path': rows('held-back') },
  // Collection plays the validation rows once and takes no step. It loads training rows all the same.
  eval: {
    'env.nemo_gym.is_trajectory_collection': true,
    'data.train.data_path': rows('eval'),
    'data.validation.data_path': rows('eval'),
    'grpo.val_at_start': true,
    'checkpointing.enabled': false,
  },
};

/** `++` sets a key whether the base config has it or not. */
function forced(settings: JsonObject): string[] {
  return formatOverrides(settings, 'hydra').map((override) => `++${override}`);
}
