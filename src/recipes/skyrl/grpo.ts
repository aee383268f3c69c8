import { TrainplaneError } from '../../contract/errors.ts';
import type { JsonObject } from '../../contract/json.ts';
import { stepCommand } from '../huggingface/steps.ts';
import { formatOverrides, fromJob } from '../overrides.ts';
import * as ray from '../ray/shared.ts';
import type { CommandRequest, Recipe } from '../recipe.ts';
import { SKYRL } from './framework.ts';

const VERSION = '0.5.0';

const CONFIG = `# Beside "model" and "validation", these are SkyRL's own keys, nested or dotted.
model: Qwen/Qwen2.5-0.5B-Instruct
validation: 0.05 # of the train split; pick checkpoints by validation/reward, never by the eval split

trainer:
  epochs: 5
  train_batch_size: 32 # tasks per step
  max_prompt_length: 512 # longer tasks are left out
  ckpt_interval: 50
  policy:
    optimizer_config: {lr: 1.0e-6}
generator:
  n_samples_per_prompt: 8
  sampling_params: {max_generate_length: 512} # per turn
`;

const DEFAULTS = {
  'trainer.logger': 'console',
  'trainer.project_name': 'trainplane',
  'trainer.run_name': fromJob('NRL_RUN_ID'),
  'trainer.log_path': fromJob('TUNEPLANE_OUT_DIR', '/skyrl-logs'),
  'trainer.train_batch_size': 32,
  'trainer.policy_mini_batch_size': ray.sameAs('trainer.train_batch_size'),
  'trainer.ckpt_interval': 50,
  'trainer.hf_save_interval': ray.sameAs('trainer.ckpt_interval'),
  'trainer.eval_interval': ray.sameAs('trainer.ckpt_interval'),
  'generator.n_samples_per_prompt': 8,
  // Both scrape Ray's dashboard agent, which the job's cluster runs without.
  'trainer.enable_ray_gpu_monitor': false,
  'generator.inference_engine.enable_ray_prometheus_stats': false,
};

export const skyrlGrpo: Recipe = {
  name: 'skyrl/grpo',
  // SkyRL renders every prompt with the same tools.
  mixes: 'single replies',
  version: '1.0.0',
  summary: "GRPO on an environment, with SkyRL, on GPUs. SkyRL's own keys can be set too",
  frameworkVersion: VERSION,
  runtimeId: `skyrl-${VERSION}`,
  runtime: {
    distribution: 'skyrl',
    python: '>=3.12,<3.15',
    // Its extra "fsdp" asks for kernel caches that are not on PyPI.
    requirements: [
      `skyrl[skyrl-train]==${VERSION}`,
      'skyrl-gym==0.4.0',
      'torch==2.14.0',
      'vllm==0.33.0',
      'trl==1.20.0',
    ],
    // It compiles as C++17, which the headers of this PyTorch refuse.
    leftOut: ['flash-attn'],
    hasKernels: true,
  },
  protocols: ['openenv', 'openenv-remote'],
  variables: ray.RAY_VARIABLES,
  checkpoints: SKYRL.checkpoints,
  parameters: ray.RAY_PARAMETERS,
  configSchema: ray.configSchemaOf(SKYRL),
  template: { 'config.yaml': CONFIG },
  command(request) {
    const { config, configName, operation, hasTools } = request;
    const settings = ray.frameworkKeys(config, configName);
    if (operation === 'train') return trainingCommand(request, settings);
    return stepCommand(request, {
      model: config.model,
      eval: config.eval,
      max_tokens: hasTools
        ? conversationLength(settings, [])
        : (settings['generator.sampling_params.max_generate_length'] ?? 1024),
      chat_template_kwargs: ray.keysBelow(settings, 'generator.chat_template_kwargs'),
      checkpoints: SKYRL.checkpoints,
    });
  },
};

function trainingCommand(request: CommandRequest, chosen: JsonObject): string[] {
  const { config, resources } = request;
  const environment = ray.requireTrainable(SKYRL, request);
  const settings = { ...DEFAULTS, ...chosen };
  const placement = ['policy', 'ref'].flatMap((role) => [
    [`trainer.placement.${role}_num_nodes`, resources.nodes],
    [`trainer.placement.${role}_num_gpus_per_node`, resources.gpus_per_node],
  ]);
  const decided = {
    'trainer.policy.model.path': ray.MODEL,
    ...Object.fromEntries(placement),
    'generator.inference_engine.num_engines': engineCount(request, settings),
    'trainer.ckpt_path': fromJob('TUNEPLANE_OUT_DIR', '/checkpoints'),
    'trainer.export_path': fromJob('TUNEPLANE_OUT_DIR', `/${SKYRL.checkpoints.folder}`),
    'data.train_data': [ray.TRAIN_ROWS],
    'data.val_data': config.validation ? [ray.VALIDATION_ROWS] : [],
    'environment.env_class': 'trainplane',
    ...(request.hasTools && {
      // SkyRL asks only whether there can be several. The environment ends the episode.
      'generator.max_turns': Math.max(2, environment?.serving.max_steps ?? 2),
      'generator.max_input_length': conversationLength(settings, resources.overrides),
    }),
  };
  return [
    ...ray.launcherCommand(SKYRL, request, settings),
    ...formatOverrides({ ...settings, ...decided }, 'omegaconf'),
    ...resources.overrides,
    ...(config.validation ? [] : ['trainer.eval_interval=-1']),
  ];
}

/** How many tokens an episode with tools may reach. */
function conversationLength(settings: JsonObject, overrides: string[]): number {
  const prompt = ray.countOf('trainer.max_prompt_length', settings, overrides, 512);
  return ray.countOf('generator.max_input_length', settings, overrides, prompt + 4096);
}

function engineCount({ resources: { gpus, overrides } }: CommandRequest, settings: JsonObject): number {
  const perEngine = ['tensor', 'pipeline', 'data']
    .map((kind) => ray.countOf(`generator.inference_engine.${kind}_parallel_size`, settings, overrides, 1))
    .reduce((product, size) => product * size);
  if (gpus % perEngine === 0) return gpus / perEngine;
  throw new TrainplaneError(
    'invalid_input',
    `Each inference engine takes ${perEngine} GPUs, and the job has ${gpus}. ` +
      'Ask for a multiple with --profile, or lower the parallel sizes under generator.inference_engine.',
  );
}
