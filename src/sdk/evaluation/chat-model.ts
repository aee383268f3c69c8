import { askModel } from '../../client/ask-model.ts';
import { ServiceFailure } from '../../client/ask-service.ts';
import type { EndpointEval } from '../../contract/endpoint-eval.ts';
import type { ToolDescription } from '../../contract/episode.ts';
import type { Generation } from '../../contract/generation.ts';
import { isJsonObject, type JsonObject, stringifyJson } from '../../contract/json.ts';
import { withSystemPrompt } from '../../contract/system-prompt.ts';
import { type ChatMessage, textOf } from '../../contract/task.ts';
import { readArguments } from '../../contract/tool-arguments.ts';

const TRIES = 5;
/** The ways in which services say that the model stopped, called a tool, or ran out of tokens. */
const OWN_ENDING = /stop|eos|end_turn|complete|tool|function|length|max_tokens|repetition|refusal/i;

export interface ToolCall {
  id: string;
  type: 'function';
  function: { name: string; arguments: JsonObject | string };
}

export interface ModelTurn extends Generation {
  message: ChatMessage & { content: string; tool_calls?: ToolCall[] };
  reasoning_content?: string;
}

/** Gives the model's next turn, or throws a `ServiceFailure`. It never makes a turn up. */
export type ChatModel = (messages: ChatMessage[], tools: ToolDescription[]) => Promise<ModelTurn>;

export function chatModel(settings: EndpointEval, key: string | undefined): ChatModel {
  const url = new URL(settings.model_url);
  url.pathname = `${url.pathname.replace(/(\/chat\/completions)?\/*$/, '') || '/v1'}/chat/completions`;
  const constant = { ...settings.request, model: settings.model, stream: false };
  const memory = { notBefore: 0 };
  return (messages, tools) =>
    askModel(
      {
        url: url.href,
        token: key,
        attempts: TRIES,
        timeoutMs: settings.request_timeout_s * 1000,
        deadline: Number.POSITIVE_INFINITY,
        request: () => ({
          ...constant,
          ...(tools.length > 0 && { tools: tools.map(asFunction) }),
          messages: withSystemPrompt(messages, settings.system_prompt).map(withArgumentsAsText),
        }),
        read: (reply) => readTurn(reply, messages.length),
      },
      memory,
    );
}

/** A turn that ran out of tokens is the model's own. One that the service cut off or withheld is not. */
function readTurn(reply: unknown, position: number): ModelTurn {
  const { message, error = Object(reply).error, finish_reason: ending } = Object(Object(reply).choices?.[0]);
  if (error) throw new ServiceFailure('its reply has an "error"', stringifyJson(error));
  if (!isJsonObject(message)) throw new ServiceFailure('its reply is no chat completion', stringifyJson(reply));
  if (ending && !OWN_ENDING.test(ending)) throw new ServiceFailure(`it ended the turn with "${ending}"`);
  const calls = (Array.isArray(message.tool_calls) ? message.tool_calls : []).map(
    (call, index): ToolCall => ({
      ...call,
      id: call?.id || `call_${position}_${index}`,
      type: 'function',
      function: { name: String(call?.function?.name ?? ''), arguments: call?.function?.arguments ?? {} },
    }),
  );
  const content = textOf(message.content) || textOf(message.refusal);
  if (!ending && !content && calls.length === 0) throw new ServiceFailure('its reply is empty, and does not say why');
  // Some services want their reasoning fields back with the tool results.
  const said =
    calls.length > 0 ? { ...message, role: 'assistant', content, tool_calls: calls } : { role: 'assistant', content };
  const { usage } = Object(reply);
  return {
    message: said,
    reasoning_content: [message.reasoning_content, message.reasoning].find(isText),
    finish_reason: /length|max_tokens/i.test(ending) ? 'length' : ending ? String(ending) : undefined,
    usage: isJsonObject(usage) ? usage : undefined,
  };
}

function isText(value: unknown): value is string {
  return typeof value === 'string' && value !== '';
}

function asFunction({ name, description, input_schema: parameters }: ToolDescription): JsonObject {
  return { type: 'function', function: { name, description, parameters } };
}

/** A server parses earlier calls again for its chat template, and some answer 400 if their arguments are no JSON object. */
function withArgumentsAsText(message: ChatMessage): ChatMessage {
  if (!Array.isArray(message.tool_calls)) return message;
  const tool_calls = (message.tool_calls as ToolCall[]).map((call) => {
    const read = readArguments(call.function?.arguments);
    const text = stringifyJson(isJsonObject(read) ? read : {});
    return { ...call, function: { ...call.function, arguments: text } };
  });
  return { ...message, tool_calls };
}
