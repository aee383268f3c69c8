import type { Command } from 'commander';

/** The program and every command that its help shows, each by what one types to reach it. */
export function commandsIn(command: Command, path = command.name()): [string, Command][] {
  const shown = command.createHelp().visibleCommands(command);
  const children = command.commands.filter((one) => shown.includes(one));
  return [[path, command], ...children.flatMap((one) => commandsIn(one, `${path} ${one.name()}`))];
}
