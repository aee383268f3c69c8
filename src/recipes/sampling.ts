import type { Sampling } from '../contract/api/evaluations.ts';
import { ENDPOINT_EVAL_METHOD } from '../contract/endpoint-methods.ts';
import type { JobSpec } from '../contract/job-spec.ts';
import { type JsonObject, parseJson } from '../contract/json.ts';
import { EVALUATE_MODULE } from './huggingface/steps.ts';

/**
 * How an evaluation of ours generates. Its command ends in its settings, with the defaults of the day that it was
 * admitted, so this holds for a run of any release. Null for a user's own script, which we cannot see into.
 */
export function samplingOf({ recipe, command }: Pick<JobSpec, 'recipe' | 'command'>): Sampling | null {
  const isEndpoint = recipe.name === ENDPOINT_EVAL_METHOD && command.length > 0;
  if (!isEndpoint && !command.includes(EVALUATE_MODULE)) return null;
  const settings = parseJson(command.at(-1) ?? '{}') as JsonObject;
  const { max_turns, fail_long_prompts, system_prompt, chat_template, chat_template_kwargs } = settings;
  // The size of a batch is not meant to change a score, and one seed is as good as another.
  const {
    temperature,
    max_tokens,
    max_completion_tokens,
    batch_size: _size,
    seed: _seed,
    ...other
  } = Object(isEndpoint ? settings.request : settings.eval);
  const given = Object.entries({ ...other, max_turns, fail_long_prompts, chat_template, chat_template_kwargs });
  return {
    temperature: numberIn(temperature),
    max_tokens: numberIn(max_completion_tokens ?? max_tokens),
    system_prompt: typeof system_prompt === 'string' ? system_prompt : null,
    other: Object.fromEntries(given.filter(([, value]) => value !== undefined && value !== null)),
  };
}

const numberIn = (value: unknown) => (typeof value === 'number' ? value : null);
