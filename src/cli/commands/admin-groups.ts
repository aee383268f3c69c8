import type { Command } from 'commander';
import type { Group } from '../../contract/api/ownership.ts';
import { api } from '../connection/connection.ts';
import { table } from '../output/layout.ts';
import { action, type CommandResult, warn } from '../output/result.ts';
import { quotaCells } from '../output/users.ts';

export function addGroupCommands(admin: Command): void {
  admin
    .command('group-add <name> [users...]')
    .description('make a group, or add users to one. Its members own what it owns')
    .action(action(addMembers));
  admin
    .command('group-remove <name> <users...>')
    .description('take users out of a group')
    .action(action(removeMembers));
  admin.command('groups').description('list groups, with their members').action(action(listGroups));
}

const namesIn = (words: string[]) => words.flatMap((word) => word.split(','));
const membersOf = ({ members }: Pick<Group, 'members'>) => members.join(', ') || 'nobody';

async function addMembers(name: string, users: string[]): Promise<CommandResult> {
  const group = await (await api()).changeGroup(name, { add: namesIn(users) });
  return { json: group, text: `${group.created ? 'Added the group ' : ''}${name}: ${membersOf(group)}.` };
}

async function removeMembers(name: string, users: string[]): Promise<CommandResult> {
  const [client, remove] = [await api(), namesIn(users)];
  const before = (await client.groups()).find((group) => group.name === name);
  const group = await client.changeGroup(name, { remove });
  warn(group.warnings);
  const claimed = remove.filter((user) => before?.from_provider.includes(user));
  warn(claimed.map((user) => `${user} rejoins at their next sign-in, unless you also remove them at the provider.`));
  return { json: group, text: `${name}: ${membersOf(group)}.` };
}

async function listGroups(): Promise<CommandResult> {
  const groups = await (await api()).groups();
  const rows = groups.map((group) => ({ group: group.name, members: membersOf(group), ...quotaCells(group.quota) }));
  return {
    json: groups,
    text: table(rows, 'There are no groups. Make one with "tp admin group-add <name> [users...]".'),
  };
}
