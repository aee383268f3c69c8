import { endpointEvalSchema, endpointRolloutSchema } from '../../contract/endpoint-eval.ts';
import { ENDPOINT_EVAL_METHOD, ENDPOINT_ROLLOUT_METHOD } from '../../contract/endpoint-methods.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import { stringifyJson } from '../../contract/json.ts';
import { HOST_RUNTIME } from '../../contract/runtime.ts';
import type { Recipe } from '../recipe.ts';

const LAUNCH =
  '[ -z "$CLUSTER_SECRETS_FILE" ] || . "$CLUSTER_SECRETS_FILE"; exec node "$TUNEPLANE_WORK_DIR/node_modules/tuneplane/evaluate.js" "$1"';

/** What `tp eval --model-url` submits. */
export const endpointEval: Recipe = {
  name: ENDPOINT_EVAL_METHOD,
  version: '1.0.0',
  summary: 'A tool-calling loop against an OpenAI-compatible endpoint',
  frameworkVersion: 'builtin',
  runtimeId: HOST_RUNTIME,
  protocols: ['openenv', 'openenv-remote'],
  parameters: {},
  configSchema: endpointEvalSchema,
  template: {},
  command({ operation, environment, isRemote, config, lineage }) {
    if (operation === 'eval' && (environment || isRemote) && !lineage.input_run_id)
      return ['/bin/sh', '-c', LAUNCH, 'eval', stringifyJson(config)];
    throw new TrainplaneError(
      'invalid_input',
      'An endpoint can only be evaluated, with --environment and without --run-id.',
    );
  },
};

/** What `tp rollout` submits. It runs as training, which is why it can be served only training tasks. */
export const endpointRollout: Recipe = {
  ...endpointEval,
  name: ENDPOINT_ROLLOUT_METHOD,
  configSchema: endpointRolloutSchema,
  mixes: 'any',
  command({ operation, environment, isRemote, config, lineage }) {
    if (isRemote)
      throw new TrainplaneError(
        'protocol_unsupported',
        "A remote service's episodes are not recorded here, so its rollouts would be lost. Use an environment that is served here.",
      );
    if (operation === 'train' && environment && !lineage.input_run_id)
      return ['/bin/sh', '-c', LAUNCH, 'rollout', stringifyJson(config)];
    throw new TrainplaneError(
      'invalid_input',
      'Rollouts of an endpoint need --environment. They leave no checkpoint, so they take no --then and no --init-from.',
    );
  },
};
