import type { JsonObject } from '../../../contract/json.ts';
import type { Mix } from '../../mix.ts';

const text = { type: 'string' };
const object = (properties: JsonObject, required: string[] = []) => ({ type: 'object', properties, required });

export const SCHEMAS = {
  action: {
    type: 'object',
    oneOf: [
      object({ type: { const: 'list_tools' } }, ['type']),
      object({ type: { const: 'call_tool' }, tool_name: text, arguments: { type: 'object' } }, ['type', 'tool_name']),
      object({ type: { const: 'text' }, text }, ['text']),
      object(
        {
          type: { const: 'turn' },
          text,
          tool_calls: { type: ['array', 'null'], items: object({ id: text, name: text, arguments: {} }, ['name']) },
          reasoning_content: { type: ['string', 'null'] },
          finish_reason: { type: ['string', 'null'] },
          usage: { type: ['object', 'null'] },
        },
        ['type'],
      ),
    ],
  },
  observation: object({
    tools: { type: 'array' },
    tool_name: text,
    result: { type: ['object', 'null'] },
    error: { type: ['object', 'null'] },
    text,
    messages: { type: 'array' },
    environment: text,
  }),
  reset_observation: object(
    { prompt: text, messages: { type: 'array' }, task_id: text, tools: { type: 'array' }, environment: text },
    ['prompt', 'messages', 'task_id'],
  ),
  state: object({
    episode_id: { type: ['string', 'null'] },
    step_count: { type: 'integer' },
    split: text,
    num_tasks: { type: 'integer' },
    environments: { type: 'array' },
    task_id: { type: ['string', 'null'] },
    done: { type: 'boolean' },
  }),
};

export function metadataOf({ name, version, description, split }: Mix['identity']): JsonObject {
  const unknown = { readme_content: null, author: null, documentation_url: null };
  return { name, version, description: description ?? `The ${split} split of ${name}`, ...unknown };
}

/** `routes` are of the form "POST /reset". The version is that of OpenEnv's HTTP standard. */
export function openApiOf({ name }: Mix['identity'], routes: string[]): JsonObject {
  const paths: Record<string, JsonObject> = {};
  for (const [method = '', path = ''] of routes.map((route) => route.split(' '))) {
    paths[path] = { ...paths[path], [method.toLowerCase()]: { responses: { 200: { description: 'JSON' } } } };
  }
  return { openapi: '3.1.0', info: { title: name, version: '1.0.0' }, paths };
}
