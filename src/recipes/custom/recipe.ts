import * as z from 'zod';
import { TrainplaneError } from '../../contract/errors.ts';
import { PROTOCOLS } from '../../contract/manifest.ts';
import { HOST_RUNTIME } from '../../contract/runtime.ts';
import type { CommandRequest, Recipe } from '../recipe.ts';
import { TEMPLATE } from './template.ts';

// `train: true` is a command too, whatever YAML makes of it.
const shellCommand = z
  .union([z.string(), z.boolean().transform(String)], 'give a shell command, as in "python3 train.py".')
  .refine((command) => command.trim() !== '' && !command.includes('\0'), 'give a shell command.')
  .refine(
    (command) => !command.includes('\u00a0'),
    'it has no-break spaces, as text copied from a web page does. Replace them.',
  );

export const custom: Recipe = {
  name: 'custom/custom',
  version: '1.0.0',
  summary: 'Your own scripts, with a shell command for each operation',
  frameworkVersion: 'unpinned',
  runtimeId: HOST_RUNTIME,
  protocols: PROTOCOLS,
  mixes: 'any',
  spansNodes: true,
  parameters: {
    train: 'The command for "tp submit"',
    eval: 'The command for "tp eval" (optional)',
    export: 'The command for "tp export" (optional)',
    model: 'What --model sets, for your scripts to read. Any further key is yours too',
  },
  configSchema: z.looseObject({ train: shellCommand, eval: shellCommand.nullish(), export: shellCommand.nullish() }),
  template: TEMPLATE,
  command,
};

function command({ operation, config, resources: { overrides }, configName }: CommandRequest): string[] {
  const script = config[operation];
  if (typeof script !== 'string') {
    throw new TrainplaneError(
      'operation_not_declared',
      `${configName} has no "${operation}" command. Add one, as in "${operation}: python3 ${operation}.py".`,
    );
  }
  if (operation !== 'train' || overrides.length === 0) return ['/bin/sh', '-c', script];
  return ['/bin/sh', '-c', withArguments(script, configName), 'train', ...overrides];
}

function withArguments(script: string, configName: string): string {
  if (/\$\{?[@*]/.test(script)) return script;
  const unquoted = script.trim().replace(/'[^']*'|"(?:[^"\\]|\\.)*"/g, 'word');
  const last =
    unquoted
      .split(/&&|;|\n/)
      .at(-1)
      ?.trim() ?? '';
  const endsInPlainCommand = !/^(done|fi|esac|\}|$)|\||&$|\)$|(^|\s)#/.test(last) && !unquoted.includes('<<');
  if (endsInPlainCommand) return `${script.trim()} "$@"`;
  throw new TrainplaneError(
    'invalid_input',
    `The profile has overrides for the training command line, and it is not clear where they go in the "train" ` +
      `command of ${configName}. Write "$@" in that place.`,
  );
}
