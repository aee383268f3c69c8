// The check named `tools`: whether a model can be shown every tool in full, and can call it through any API.
import type { Check } from '../contract/api/checks.ts';
import type { ToolDescription } from '../contract/episode.ts';
import type { LoadedDriver } from '../environments/driver.ts';
import { validatorsOf } from '../environments/tool-schemas/validator.ts';

/** OpenAI's rule for a function's name. */
const ACCEPTED_NAME = /^[a-zA-Z0-9_-]{1,64}$/;

export function toolsCheck({ tools, toolProblems = [] }: Pick<LoadedDriver, 'tools' | 'toolProblems'>): Check {
  if (tools.length === 0) return { name: 'tools', status: 'skipped', message: 'The class has no public methods.' };
  const problems = [...tools.flatMap(nameProblems), ...toolProblems, ...tools.flatMap(schemaProblems)];
  if (problems.length > 0) return { name: 'tools', status: 'failed', message: problems.join('\n') };
  return { name: 'tools', status: 'passed', message: "Each has a full schema, and a name that OpenAI's API accepts." };
}

function nameProblems({ name }: ToolDescription): string[] {
  if (ACCEPTED_NAME.test(name)) return [];
  return [
    `Tool ${name}: OpenAI's API refuses this name. Rename the method, using at most 64 of a-z, A-Z, 0-9, "_" and "-".`,
  ];
}

function schemaProblems({ name, input_schema }: ToolDescription): string[] {
  return [...validatorsOf(input_schema)].flatMap(([parameter, { problems }]) =>
    problems.map((problem) => `Tool ${name}, parameter ${parameter}: ${problem}`),
  );
}
