// What every caller of a chat completions API needs, on top of `askService`.
import { type JsonObject, stringifyJson } from '../contract/json.ts';
import { askService, type Question, ServiceFailure } from './ask-service.ts';

/** How OpenAI, vLLM, SGLang, llama.cpp, TGI, Anthropic, Gemini and Mistral say that a request does not fit. */
const OVERFLOW =
  /context_length_exceeded|exceed_context_size|maximum (context|model) length|model's context length|available context size|prompt is too long|`inputs` (tokens \+|must have less than)|maximum allowed length|exceed context limit|max_tokens must be at least 1, got -|exceeds the maximum number of tokens/i;

/** What has been learnt of one model. All questions to it share this. */
export interface ModelMemory {
  notBefore: number;
  /** OpenAI's reasoning models refuse `max_tokens`, and older servers know nothing else. */
  wantsCompletionTokens?: boolean;
  hasFixedTemperature?: boolean;
}

export interface ModelQuestion<Answer> extends Omit<Question<Answer>, 'body' | 'pace'> {
  request(lastFailure: ServiceFailure | undefined): JsonObject;
  /** Set where the temperature is only our own default. One that a user chose is never dropped. */
  mayDropTemperature?: boolean;
}

export async function askModel<Answer>(question: ModelQuestion<Answer>, memory: ModelMemory): Promise<Answer> {
  let sent: JsonObject = {};
  const body = (failure: ServiceFailure | undefined) => {
    sent = { ...question.request(failure) };
    if (memory.wantsCompletionTokens && sent.max_tokens !== undefined)
      sent = { ...sent, max_completion_tokens: sent.max_completion_tokens ?? sent.max_tokens, max_tokens: undefined };
    if (memory.hasFixedTemperature && question.mayDropTemperature) sent.temperature = undefined;
    return stringifyJson(sent);
  };
  try {
    return await askService({ ...question, body, pace: memory, isOutside: true });
  } catch (error) {
    const refuses = (name: string) =>
      sent[name] !== undefined &&
      error instanceof ServiceFailure &&
      error.status === 400 &&
      RegExp(`unsupported (parameter|value): .?${name}\\b`, 'i').test(error.detail ?? '');
    if (refuses('max_tokens')) memory.wantsCompletionTokens = true;
    else if (refuses('temperature') && question.mayDropTemperature) memory.hasFixedTemperature = true;
    else if (isOverflow(error) && (sent.max_tokens ?? sent.max_completion_tokens) !== undefined)
      return askWithRoomLeft(question, memory, error);
    else throw error;
    return askModel(question, memory);
  }
}

/** Most servers refuse a prompt that fits, if its token limit does not. With no limit they give the room left, which is less. */
function askWithRoomLeft<Answer>(
  question: ModelQuestion<Answer>,
  memory: ModelMemory,
  overflow: ServiceFailure,
): Promise<Answer> {
  const request: typeof question.request = (failure) => {
    const { max_tokens: _old, max_completion_tokens: _new, ...unlimited } = question.request(failure);
    return unlimited;
  };
  return askModel({ ...question, request }, memory).catch((error) => {
    throw error instanceof ServiceFailure && [400, 422].includes(error.status ?? 0) ? overflow : error;
  });
}

export function isOverflow(error: unknown): error is ServiceFailure {
  return (
    error instanceof ServiceFailure && [400, 413, 422].includes(error.status ?? 0) && OVERFLOW.test(error.detail ?? '')
  );
}
