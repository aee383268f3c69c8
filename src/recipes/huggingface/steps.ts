// The eval and export steps of every method whose checkpoints are in Hugging Face format.
import * as z from 'zod';
import { TrainplaneError } from '../../contract/errors.ts';
import { type JsonObject, stringifyJson } from '../../contract/json.ts';
import { requireRunToExport } from '../common.ts';
import type { CheckpointLayout, CommandRequest } from '../recipe.ts';

/** How transformers' `Trainer` saves. */
export const TRAINER_CHECKPOINTS: CheckpointLayout = {
  folder: '.',
  prefix: 'checkpoint-',
  model: '.',
  marker: 'trainer_state.json',
};

export const HUGGING_FACE_VARIABLES = { HF_HUB_DISABLE_TELEMETRY: '1', TOKENIZERS_PARALLELISM: 'false' };

export const EVALUATE_MODULE = 'tuneplane._methods.evaluate';

/** The key `eval` of config.yaml. */
export const evalSchema = z.strictObject({
  temperature: z.number().nonnegative().default(0),
  top_p: z.number().positive().max(1).default(1),
  max_tokens: z.int().positive().optional(),
  batch_size: z.int().positive().default(32),
  seed: z.int().nonnegative().default(0),
});

export const EVAL_PARAMETER =
  'For "tp eval": temperature (0), top_p (1), max_tokens (as in training), batch_size (32) and seed (0)';

export interface StepSettings extends JsonObject {
  /** The base model, for when no run is named. */
  model: unknown;
  checkpoints: CheckpointLayout;
  /** Valid by `evalSchema`. */
  eval?: unknown;
  /** How long a rollout could be in training. */
  max_tokens?: unknown;
}

/** The command of an evaluation or an export. */
export function stepCommand(request: CommandRequest, settings: StepSettings): string[] {
  const { operation, environment, isRemote } = request;
  if (operation === 'export') {
    requireRunToExport(request);
    return ['python3', '-m', 'tuneplane._methods.export', stringifyJson(settings)];
  }
  if (!environment && !isRemote)
    throw new TrainplaneError('invalid_input', 'Name the tasks to evaluate on with --environment.');
  const options = evalSchema.parse(settings.eval ?? {});
  const evaluation = { ...options, max_tokens: options.max_tokens ?? settings.max_tokens ?? 512 };
  return [...processPerGpu(request, EVALUATE_MODULE), stringifyJson({ ...settings, eval: evaluation })];
}

const ACROSS_NODES = `exec python3 -m torch.distributed.run --nnodes="$TUNEPLANE_CLUSTER_NUM_NODES" \\
--nproc-per-node="$TUNEPLANE_CLUSTER_GPUS_PER_NODE" --node-rank="$TUNEPLANE_CLUSTER_NODE_RANK" \\
--master-addr="$TUNEPLANE_CLUSTER_MASTER_ADDR" --master-port="$TUNEPLANE_CLUSTER_MASTER_PORT" -m "$@"`;

/** A single process needs no launcher. */
export function processPerGpu(request: CommandRequest, module: string): string[] {
  const { resources, runsOnEachNode } = request;
  const isAlone = resources.gpus <= 1 && !(resources.nodes > 1 && runsOnEachNode);
  return isAlone ? ['python3', '-m', module] : torchrun(request, module);
}

/** Where the command runs only once, it starts a process for each GPU of every emulated node. */
export function torchrun({ resources, runsOnEachNode }: CommandRequest, module: string): string[] {
  const { gpus, nodes, pools } = resources;
  if (nodes > 1 && runsOnEachNode) {
    if (pools.every(({ gpus_per_node }) => gpus_per_node > 0))
      return ['/bin/sh', '-c', ACROSS_NODES, 'torchrun', module];
    throw new TrainplaneError(
      'profile_invalid',
      'This method runs a process for each GPU, and a pool has none. Leave that pool out.',
    );
  }
  const rendezvous = ['--rdzv-backend=c10d', '--rdzv-endpoint=127.0.0.1:0', '--local-addr=127.0.0.1'];
  return [
    'python3',
    '-m',
    'torch.distributed.run',
    '--nnodes=1',
    `--nproc-per-node=${Math.max(1, gpus)}`,
    ...rendezvous,
    '-m',
    module,
  ];
}
