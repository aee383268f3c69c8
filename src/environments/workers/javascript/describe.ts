import type { ParameterSchema, ToolDescription } from '../../../contract/episode.ts';
import type { Task } from '../../../contract/task.ts';
import type { PluginDescription } from '../protocol.ts';

/** JavaScript has no type hints to read, so a class describes its tools in `static tools`. */
export interface ToolsClass {
  new (task: Task): Record<string, ((argument?: unknown) => unknown) | undefined>;
  tools?: Record<string, ToolDeclaration>;
}

interface ToolDeclaration {
  description?: string;
  /** A JSON Schema for each argument. One with a `default` or `optional: true` may be left out. */
  parameters?: Record<string, ParameterSchema & { optional?: boolean }>;
}

const HOOKS = ['constructor', 'respond', 'close'];

export function describeTools(toolsClass: ToolsClass): PluginDescription {
  const methods = methodsOf(toolsClass.prototype);
  const names = methods.filter((name) => !name.startsWith('_') && !HOOKS.includes(name));
  const stray = Object.keys(toolsClass.tools ?? {}).find((name) => !names.includes(name));
  if (stray) throw new TypeError(`"static tools" describes ${stray}, which is not a public method of the class.`);
  return {
    tools: names.map((name) => describeTool(name, toolsClass.tools?.[name] ?? {})),
    dialogue: methods.includes('respond'),
  };
}

function describeTool(name: string, { description = name, parameters }: ToolDeclaration): ToolDescription {
  if (!parameters) return { name, description, input_schema: { type: 'object', properties: {} } };
  const entries = Object.entries(parameters);
  const properties = entries.map(([key, { optional, ...schema }]) => [key, { description: key, ...schema }]);
  const required = entries.filter(([, schema]) => !schema.optional && !('default' in schema)).map(([key]) => key);
  return {
    name,
    description,
    input_schema: { type: 'object', properties: Object.fromEntries(properties), required, additionalProperties: false },
  };
}

function methodsOf(prototype: object | null | undefined): string[] {
  if (!prototype || prototype === Object.prototype) return [];
  const own = Object.entries(Object.getOwnPropertyDescriptors(prototype))
    .filter(([, { value }]) => typeof value === 'function')
    .map(([name]) => name);
  return [...new Set([...own, ...methodsOf(Object.getPrototypeOf(prototype))])];
}
