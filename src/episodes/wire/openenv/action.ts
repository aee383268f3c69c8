import { isJsonObject } from '../../../contract/json.ts';
import { RequestError } from '../../../environments/fault.ts';

export type Action =
  | { type: 'list_tools' }
  | { type: 'finish' }
  | { type: 'call_tool'; tool_name: string; arguments?: unknown }
  | { type: 'text'; text: string };

const KEYS = {
  list_tools: ['type', 'metadata', 'split'],
  finish: ['type', 'metadata', 'split'],
  call_tool: ['type', 'metadata', 'split', 'tool_name', 'arguments'],
  text: ['type', 'metadata', 'split', 'text'],
};

const SHAPES =
  'An action is {"type": "list_tools"}, {"type": "call_tool", "tool_name": "...", "arguments": {...}}, {"text": "..."} or {"type": "finish"}.';

/** A malformed action is the trainer's bug, not the model's move, so it is an error and takes no step. */
export function readAction(data: unknown): Action {
  if (!isJsonObject(data)) throw invalid('The action is not an object.');
  const type = data.type ?? 'text';
  if (type !== 'list_tools' && type !== 'finish' && type !== 'call_tool' && type !== 'text')
    throw invalid('The action has an unknown type.');
  const unknown = Object.keys(data).find((key) => !KEYS[type].includes(key));
  if (unknown) throw invalid(`The action has an unknown key "${unknown}".`);
  if (type === 'list_tools' || type === 'finish') return { type };
  const key = type === 'text' ? 'text' : 'tool_name';
  const value = data[key];
  if (typeof value !== 'string') throw invalid(`The action's "${key}" must be a string.`);
  return type === 'text' ? { type, text: value } : { type, tool_name: value, arguments: data.arguments };
}

const invalid = (problem: string) => new RequestError('VALIDATION_ERROR', `${problem} ${SHAPES}`);
