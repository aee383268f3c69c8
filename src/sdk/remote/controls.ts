// A stock environment's action, or its MCP tools, as tools. It mirrors python/tuneplane/_openenv/controls.py.
import type { ToolDescription } from '../../contract/episode.ts';
import { isJsonObject, type JsonObject, parseJson } from '../../contract/json.ts';
import type { Session } from './session.ts';
import { fault, Mistake } from './signals.ts';
import { fieldAt } from './view.ts';

export interface Schema {
  description?: string;
  properties?: Record<string, JsonObject>;
  required?: string[];
  additionalProperties?: unknown;
  $defs?: JsonObject;
}

export interface Controls {
  tools: ToolDescription[];
  isMcp: boolean;
  /** The action's field that a plain reply can fill, if the action needs just one free text. */
  textField?: string;
}

export async function controlsOf(action: Schema, session: Session): Promise<Controls> {
  const { metadata: _, ...properties } = action.properties ?? {};
  const names = Object.keys(properties);
  if (names.length === 0 || (properties.tool_name && properties.arguments))
    return { tools: await listedTools(session), isMcp: true };
  const { required = [], $defs, description } = action;
  const untitled = Object.entries(properties).map(([name, { title: _, ...rest }]) => [name, rest]);
  const input_schema = { type: 'object', properties: Object.fromEntries(untitled), required, ...($defs && { $defs }) };
  const [needed = '', ...others] = required.length > 0 ? required : names;
  const only = properties[needed];
  const isText = others.length === 0 && only?.type === 'string' && !('enum' in only || 'const' in only);
  const tool = { name: 'act', description: description || 'Take one action in the environment.', input_schema };
  return { tools: [tool], isMcp: false, textField: isText ? needed : undefined };
}

export function actionOf({ tools, isMcp }: Controls, name: string, args: unknown): JsonObject {
  const schema: Schema | undefined = tools.find((tool) => tool.name === name)?.input_schema;
  if (!schema) throw new Mistake(`There is no tool "${name}". The tools are: ${namesOf(tools)}.`);
  const given = asObject(args);
  const missing = schema.required?.find((key) => !Object.hasOwn(given, key));
  if (missing !== undefined) throw new Mistake(`The argument "${missing}" is missing.`);
  const isOpen = isMcp && (!schema.properties || schema.additionalProperties);
  const unknown = isOpen ? undefined : Object.keys(given).find((key) => !Object.hasOwn(schema.properties ?? {}, key));
  if (unknown !== undefined) throw new Mistake(`There is no argument "${unknown}".`);
  return isMcp ? { type: 'call_tool', tool_name: name, arguments: given } : given;
}

export function namesOf(tools: ToolDescription[]): string {
  return tools.map(({ name }) => name).join(', ');
}

/** OpenEnv answers a listing that failed with an empty one. */
async function listedTools(session: Session): Promise<ToolDescription[]> {
  const { observation } = await session.step({ type: 'list_tools' });
  const tools = (observation.tools ?? []) as ToolDescription[];
  if (tools.length === 0) throw fault('The environment listed no tools.', fieldAt(observation, 'metadata.error'));
  return tools.map(({ name, description, input_schema }) => ({ name, description: description || '', input_schema }));
}

function asObject(args: unknown): JsonObject {
  let parsed = args;
  try {
    if (typeof args === 'string') parsed = parseJson(args || '{}');
  } catch {
    throw new Mistake('The arguments are not valid JSON.');
  }
  parsed ??= {};
  if (!isJsonObject(parsed)) throw new Mistake('The arguments must be a JSON object.');
  return parsed;
}
