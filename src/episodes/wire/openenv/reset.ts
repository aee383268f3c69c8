import { isJsonObject, type JsonObject } from '../../../contract/json.ts';
import type { EpisodeOptions } from '../../episode.ts';
import type { Member, Mix } from '../../mix.ts';
import type { Opening } from '../../open-episodes.ts';
import { RequestError } from '../../request-error.ts';

/** Stock clients give up after 60 s, and then take each later reply for the answer to the wrong request. */
export const DEFAULT_REPLY_TIMEOUT_MS = 55_000;
const MAX_REPLY_TIMEOUT_S = 86_400;
const MAX_SCORE_ATTEMPTS = 5;
const SEEMS_TO_CHOOSE = ['id', 'idx', 'task', 'task_index', 'prompt', 'question', 'messages'];

export interface ResetRequest extends Opening {
  episodeLabel: string | undefined;
}

/** Keys that mean nothing here are ignored, since trainers pass every column of their dataset. */
export function readReset(data: unknown, mix: Mix): ResetRequest {
  const options = data ?? {};
  if (!isJsonObject(options)) throw invalid('The data of a reset must be an object.');
  const { task_id: taskId, episode_id: label, reply_timeout_s: timeout } = options;
  if (isGiven(timeout) && !(typeof timeout === 'number' && timeout > 0 && timeout <= MAX_REPLY_TIMEOUT_S)) {
    throw invalid(`reply_timeout_s must be a number of seconds, above 0 and at most ${MAX_REPLY_TIMEOUT_S}.`);
  }
  if ([taskId, label].some((name) => isGiven(name) && typeof name === 'object')) {
    throw invalid('task_id and episode_id must each be a string or a number.');
  }
  const named = namedMember(mix, options.environment);
  const chosen = chooseTask(mix, options, named);
  // Handing out the next task instead would give the rollouts of one GRPO group different tasks.
  const attempt = chosen === undefined && SEEMS_TO_CHOOSE.find((key) => isGiven(options[key]));
  if (attempt) throw invalid(`"${attempt}" does not choose a task. Pass index, task_id or seed.`);
  return {
    index: chosen ?? (named && mix.nextIndex(named)),
    episodeLabel: isGiven(label) ? String(label).slice(0, 255) : undefined,
    replyTimeoutMs: typeof timeout === 'number' ? timeout * 1000 : DEFAULT_REPLY_TIMEOUT_MS,
    episodeOptions: readEpisodeOptions(options),
  };
}

function readEpisodeOptions({ score_attempts: attempts, train_step: step, validation }: JsonObject): EpisodeOptions {
  const scoreAttempts = Number(wholeNumber(attempts ?? 1));
  if (!(scoreAttempts >= 1 && scoreAttempts <= MAX_SCORE_ATTEMPTS)) {
    throw invalid(`score_attempts must be a whole number from 1 to ${MAX_SCORE_ATTEMPTS}.`);
  }
  const train_step = typeof step === 'number' && Number.isSafeInteger(step) ? step : undefined;
  return { scoreAttempts, labels: { train_step, validation: validation === true || undefined } };
}

export function requireIndex(index: unknown, { size }: Mix): number {
  const number = wholeNumber(index);
  if (number !== undefined && number < size) return Number(number);
  throw invalid(`index must be a whole number from 0 to ${size - 1}, as this split has ${size} tasks.`);
}

/** Outside a mix, `environment` means nothing, and may be any column of a trainer's dataset. */
function namedMember({ isMixed, members }: Mix, ref: unknown): Member | undefined {
  if (!isMixed || !isGiven(ref)) return undefined;
  const member = members.find((one) => one.ref === ref);
  if (member) return member;
  throw invalid(`environment must be one of ${members.map((one) => one.ref).join(', ')}.`);
}

function chooseTask(mix: Mix, { index, task_id: taskId, seed }: JsonObject, named?: Member): number | undefined {
  if (isGiven(index)) {
    const chosen = requireIndex(index, mix);
    const { environment, start, ref } = mix.memberAt(chosen);
    if (named && named.ref !== ref)
      throw invalid(`Task ${chosen} is of ${ref}, since indexes run through the whole mix. Leave environment out.`);
    if (!isGiven(taskId) || environment.tasks.at(chosen - start).visible.task_id === String(taskId)) return chosen;
    throw invalid(`Task ${chosen} of this split has another task_id. Pass just one of index and task_id.`);
  }
  if (isGiven(taskId)) return indexOfId(named ? [named] : mix.members, String(taskId));
  if (!isGiven(seed)) return undefined;
  const number = wholeNumber(seed);
  if (number === undefined) throw invalid('seed must be a whole number, 0 or more.');
  return mix.indexOfSeed(BigInt(number), named);
}

function indexOfId(members: Member[], taskId: string): number {
  const [chosen, another] = members.flatMap(({ environment, start }) => {
    const index = environment.tasks.indexOf(taskId);
    return index === undefined ? [] : start + index;
  });
  if (chosen === undefined) throw invalid('No task of this split has that task_id.');
  if (another !== undefined) throw invalid('Several environments have that task_id. Pass environment too, or index.');
  return chosen;
}

function wholeNumber(value: unknown): number | bigint | undefined {
  if (typeof value === 'string') return /^\d{1,40}$/.test(value) ? BigInt(value) : undefined;
  if (typeof value === 'bigint' || (typeof value === 'number' && Number.isInteger(value))) {
    return value >= 0 ? value : undefined;
  }
  return undefined;
}

const isGiven = (value: unknown) => value !== undefined && value !== null;
const invalid = (message: string) => new RequestError('VALIDATION_ERROR', message);
