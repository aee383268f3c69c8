import { TrainplaneError } from '../../contract/errors.ts';
import { toName } from '../../contract/reference.ts';
import type { Recipe } from '../../recipes/recipe.ts';
import type { Experiment } from '../project/experiment.ts';
import { withTemporaryExperiment } from '../project/temporary-experiment.ts';
import type { SubmitFlags } from './submission.ts';

export interface EndpointFlags {
  modelUrl?: string;
  concurrency?: number;
  temperature?: number;
  maxTokens?: number;
  systemPrompt?: string;
  failLongPrompts?: boolean;
}

const USAGE = 'tp eval --environment REF --model-url URL --model NAME';

/** `tp eval --model-url` and `tp rollout` are ordinary jobs, whose experiment is written here for the occasion. */
export function withEndpointExperiment<Result>(
  recipe: Recipe,
  flags: SubmitFlags & EndpointFlags,
  more: object,
  use: (experiment: Experiment) => Promise<Result>,
): Promise<Result> {
  const { environment, model, modelUrl, concurrency, temperature, maxTokens, secret = [] } = flags;
  if (!environment || !model || !modelUrl)
    throw new TrainplaneError('usage', `Name an experiment, or an endpoint: ${USAGE}.`);
  if (secret.length > 1)
    throw new TrainplaneError('usage', "Pass one --secret, the one that holds the endpoint's key.");
  const config = {
    model,
    model_url: modelUrl,
    key_secret: secret[0],
    concurrency,
    system_prompt: flags.systemPrompt,
    fail_long_prompts: flags.failLongPrompts,
    request: { temperature, max_tokens: maxTokens },
    ...more,
  };
  const [problem] = recipe.configSchema.safeParse(config).error?.issues ?? [];
  if (problem) throw new TrainplaneError('usage', `--${String(problem.path[0]).replace('_', '-')}: ${problem.message}`);

  const outline = { project: 'endpoints', name: toName(model, 'model'), recipe, config };
  return withTemporaryExperiment(outline, use);
}

export function requireNoEndpointFlags(flags: EndpointFlags): void {
  const { modelUrl, concurrency, temperature, maxTokens, systemPrompt, failLongPrompts } = flags;
  if (
    [modelUrl, concurrency, temperature, maxTokens, systemPrompt, failLongPrompts].every((flag) => flag === undefined)
  )
    return;
  throw new TrainplaneError(
    'usage',
    `--model-url, --concurrency, --temperature, --max-tokens, --system-prompt and --fail-long-prompts are for an endpoint, which needs no experiment: ${USAGE}. An experiment's settings change with --set.`,
  );
}
