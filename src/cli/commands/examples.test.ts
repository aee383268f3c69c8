import type { Command } from 'commander';
import { expect, test } from 'vitest';
import { commandsIn } from '../../../test/support/deployment/command-tree.ts';
import { splitWords } from '../completion/words.ts';
import { buildProgram } from '../program.ts';

const COMMANDS = commandsIn(await buildProgram('tp'));

function examplesInHelp(command: Command): string[] {
  let help = '';
  command.configureOutput({ writeOut: (text) => (help += text) }).outputHelp();
  return help.split('\nExamples:\n')[1]?.match(/\S.*/g) ?? [];
}

/** Parses it as `tp` would, and gives the command that would have run. */
async function commandRunBy(example: string): Promise<string | undefined> {
  const words = splitWords(example).slice(1);
  const program = await buildProgram('tp', words[0]);
  const reached: string[] = [];
  for (const [path, command] of commandsIn(program)) {
    if (command.commands.length === 0) command.action(() => void reached.push(path));
  }
  await program.parseAsync(words, { from: 'user' });
  return reached[0];
}

test.for(COMMANDS)('the help of "%s" has examples, which parse', async ([path, command]) => {
  const examples = examplesInHelp(command);
  expect(examples, `Add a line that starts with "${path}" to src/cli/commands/examples.ts.`).not.toEqual([]);
  for (const example of examples) expect(`${await commandRunBy(example)} `, example).toMatch(RegExp(`^${path} `));
});

test.for([
  ['tp job ls --stale', 'unknown option'],
  ['tp job ls --state done', 'Allowed choices'],
  ['tp compare one', 'missing required argument'],
  ['tp logout now', 'too many arguments'],
])('"%s" would not pass for an example', async ([example = '', problem]) => {
  await expect(commandRunBy(example)).rejects.toThrow(problem);
});

test('the examples of sf say sf', async () => {
  expect(examplesInHelp(await buildProgram('sf'))).toContain('sf demo');
});
