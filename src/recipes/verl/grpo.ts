import { TrainplaneError } from '../../contract/errors.ts';
import type { JsonObject } from '../../contract/json.ts';
import { formatReference } from '../../contract/reference.ts';
import { stepCommand } from '../huggingface/steps.ts';
import { formatOverrides, fromJob, keyOf, refuseDecidedKeys } from '../overrides.ts';
import * as ray from '../ray/shared.ts';
import type { CommandRequest, Recipe } from '../recipe.ts';
import { VERL } from './framework.ts';

const VERSION = '0.9.1';
const GLUE = 'tuneplane.integrations.verl';

const CONFIG = `# Beside "model" and "validation", these are verl's own keys, nested or dotted. Write +key for one that it lacks.
model: Qwen/Qwen2.5-0.5B-Instruct
validation: 0.05 # of the train split; pick checkpoints by validation/reward, never by the eval split

data:
  train_batch_size: 32 # tasks per step
  max_prompt_length: 512 # longer tasks are left out
  max_response_length: 512
actor_rollout_ref:
  actor:
    optim: {lr: 1.0e-6}
    ppo_mini_batch_size: 32
  rollout:
    n: 8 # rollouts per task
trainer:
  total_epochs: 5
  save_freq: 50
`;

const DEFAULTS = {
  'data.train_batch_size': 32,
  // Otherwise verl cuts a long prompt short, and the reply is scored against the whole task.
  'data.filter_overlong_prompts': true,
  'actor_rollout_ref.actor.ppo_mini_batch_size': 32,
  'actor_rollout_ref.actor.use_dynamic_bsz': true,
  'actor_rollout_ref.rollout.name': 'vllm',
  'actor_rollout_ref.rollout.n': 8,
  'actor_rollout_ref.rollout.tensor_model_parallel_size': 1,
  'trainer.project_name': 'trainplane',
  'trainer.experiment_name': fromJob('NRL_RUN_ID'),
  'trainer.save_freq': 50,
  'trainer.test_freq': ray.sameAs('trainer.save_freq'),
};

export const verlGrpo: Recipe = {
  name: 'verl/grpo',
  mixes: 'single replies',
  version: '1.0.0',
  summary: "GRPO on an environment without tools, with verl, on GPUs. verl's own keys can be set too",
  frameworkVersion: VERSION,
  runtimeId: `verl-${VERSION}`,
  runtime: {
    distribution: 'verl',
    python: '>=3.11,<3.13',
    // The eval step reads tool calls with the last two.
    requirements: [`verl[vllm]==${VERSION}`, 'torch==2.11.0', 'trl==1.20.0', 'jmespath'],
    hasKernels: true,
  },
  protocols: ['openenv'],
  variables: ray.RAY_VARIABLES,
  checkpoints: VERL.checkpoints,
  parameters: ray.RAY_PARAMETERS,
  configSchema: ray.configSchemaOf(VERL),
  template: { 'config.yaml': CONFIG },
  command(request) {
    const { config, configName, operation } = request;
    const settings = ray.frameworkKeys(config, configName);
    if (operation === 'train') return trainingCommand(request, settings);
    return stepCommand(request, {
      model: config.model,
      eval: config.eval,
      max_tokens: settings['data.max_response_length'],
      chat_template_kwargs: ray.keysBelow(settings, 'data.apply_chat_template_kwargs'),
      trust_remote_code: settings['actor_rollout_ref.model.trust_remote_code'],
      checkpoints: VERL.checkpoints,
    });
  },
};

function trainingCommand(request: CommandRequest, chosen: JsonObject): string[] {
  const { config, resources } = request;
  const environment = ray.requireTrainable(VERL, request);
  if (environment && request.hasTools) {
    throw new TrainplaneError(
      'protocol_unsupported',
      `${formatReference(environment)} has tools or a dialogue, and verl/grpo scores a single reply. Use trl/grpo or skyrl/grpo.`,
    );
  }
  const advice = { 'trainer.logger': 'Name further loggers in config.yaml.' };
  refuseDecidedKeys(resources.overrides, advice, `The profile ${resources.profile}`);
  const settings = { ...DEFAULTS, ...chosen };
  const workers = ray.countOf('reward.num_workers', settings, resources.overrides, 8);
  const loggers = Object.entries(chosen).findLast(([key]) => keyOf(key) === 'trainer.logger')?.[1] ?? 'console';
  const decided = {
    'actor_rollout_ref.model.path': ray.MODEL,
    'actor_rollout_ref.actor.checkpoint.save_contents': ['model', 'optimizer', 'extra', 'hf_model'],
    '++actor_rollout_ref.rollout.agent.agent_loop_manager_class': `${GLUE}.trainer.StepLabellingManager`,
    'algorithm.adv_estimator': 'grpo_of_scored',
    'reward.custom_reward_function.path': `pkg://${GLUE}`,
    'reward.custom_reward_function.name': 'compute_score',
    'reward.reward_manager.source': 'importlib',
    'reward.reward_manager.module.path': `pkg://${GLUE}.rewards`,
    'reward.reward_manager.name': 'TokenCountingManager',
    ...(request.sandbox && {
      'reward.sandbox_fusion.url': fromJob('TUNEPLANE_JOB_SANDBOX_FUSION_URL,null'),
      // verl's limit is for each of its reward workers.
      'reward.sandbox_fusion.max_concurrent': Math.max(1, Math.floor(request.sandbox.concurrency / workers)),
    }),
    'data.train_files': ray.TRAIN_ROWS,
    // verl loads a validation file even if it never validates.
    'data.val_files': config.validation ? ray.VALIDATION_ROWS : ray.TRAIN_ROWS,
    'trainer.nnodes': resources.nodes,
    'trainer.n_gpus_per_node': resources.gpus_per_node,
    'trainer.default_local_dir': fromJob('TUNEPLANE_OUT_DIR'),
    // The file is where the run's metrics are read from.
    '++trainer.logger': [...new Set([loggers, 'file'].flat())],
  };
  const neverValidate = config.validation ? {} : { 'trainer.val_before_train': false, 'trainer.test_freq': -1 };
  return [
    ...ray.launcherCommand(VERL, request, settings),
    ...formatOverrides({ ...settings, ...decided }, 'hydra'),
    ...resources.overrides,
    ...formatOverrides(neverValidate, 'hydra'),
  ];
}
