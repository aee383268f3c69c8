import type { ToolCall, Turn } from '../../../contract/episode.ts';
import type { Generation } from '../../../contract/generation.ts';
import { isJsonObject, type JsonObject } from '../../../contract/json.ts';
import { RequestError } from '../../request-error.ts';

export type Action =
  | { type: 'list_tools' }
  | { type: 'finish'; generation?: Generation }
  | { type: 'call_tool'; tool_name: string; arguments?: unknown }
  | { type: 'text'; text: string }
  | { type: 'turn'; turn: Turn };

const COMMON_KEYS = ['type', 'metadata', 'split'];
const OWN_KEYS: Record<Action['type'], string[]> = {
  list_tools: [],
  finish: ['finish_reason', 'usage'],
  call_tool: ['tool_name', 'arguments'],
  text: ['text'],
  turn: ['text', 'tool_calls', 'reasoning_content', 'finish_reason', 'usage'],
};
const CALL_KEYS = ['id', 'name', 'arguments'];

const SHAPES =
  'An action is {"type": "list_tools"}, {"type": "call_tool", "tool_name": "...", "arguments": {...}}, {"text": "..."}, ' +
  '{"type": "turn", "text": "...", "tool_calls": [{"id": "...", "name": "...", "arguments": {...}}]} or {"type": "finish"}.';

/** A malformed action is the trainer's bug, not the model's move, so it is an error and takes no step. */
export function readAction(data: unknown): Action {
  if (!isJsonObject(data)) throw invalid('The action is not an object.');
  const type = data.type ?? 'text';
  if (!isActionType(type)) throw invalid('The action has an unknown type.');
  const unknown = Object.keys(data).find((key) => !OWN_KEYS[type].includes(key) && !COMMON_KEYS.includes(key));
  if (unknown) throw invalid(`The action has an unknown key "${unknown}".`);
  switch (type) {
    case 'text':
      return { type, text: requireString(data.text, 'text') };
    case 'call_tool':
      return { type, tool_name: requireString(data.tool_name, 'tool_name'), arguments: data.arguments };
    case 'turn':
      return { type, turn: readTurn(data) };
    case 'finish':
      return data.finish_reason || data.usage ? { type, generation: readGeneration(data) } : { type };
    default:
      return { type };
  }
}

/** Chat APIs give null for whatever a turn lacks, so null is as good as leaving a key out. */
function readTurn(data: JsonObject): Turn {
  const { text, tool_calls: calls } = data;
  if (text === undefined && calls === undefined) throw invalid('A turn needs "text", "tool_calls" or both.');
  const listed = calls ?? [];
  if (!Array.isArray(listed)) throw invalid('The action\'s "tool_calls" must be a list.');
  return {
    text: optionalString(text, 'text') ?? '',
    tool_calls: listed.map(readCall),
    reasoning_content: optionalString(data.reasoning_content, 'reasoning_content'),
    ...readGeneration(data),
  };
}

function readGeneration({ finish_reason: reason, usage = null }: JsonObject): Generation {
  if (usage !== null && !isJsonObject(usage)) throw invalid('The action\'s "usage" must be an object.');
  return { finish_reason: optionalString(reason, 'finish_reason'), usage: usage ?? undefined };
}

function readCall(call: unknown, position: number): ToolCall {
  const place = `tool_calls[${position}]`;
  if (!isJsonObject(call)) throw invalid(`The action's "${place}" must be an object.`);
  const unknown = Object.keys(call).find((key) => !CALL_KEYS.includes(key));
  if (unknown) throw invalid(`The action's "${place}" has an unknown key "${unknown}".`);
  return {
    // Some chat APIs give an empty text for a missing id, and for a call without arguments.
    id: optionalString(call.id, `${place}.id`) || undefined,
    name: requireString(call.name, `${place}.name`),
    arguments: call.arguments === '' ? undefined : call.arguments,
  };
}

function isActionType(type: unknown): type is Action['type'] {
  return typeof type === 'string' && Object.hasOwn(OWN_KEYS, type);
}

function optionalString(value: unknown, key: string): string | undefined {
  return value === undefined || value === null ? undefined : requireString(value, key);
}

function requireString(value: unknown, key: string): string {
  if (typeof value === 'string') return value;
  throw invalid(`The action's "${key}" must be a string.`);
}

const invalid = (problem: string) => new RequestError('VALIDATION_ERROR', `${problem} ${SHAPES}`);
