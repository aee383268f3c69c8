import { Argument, type Command, Option } from 'commander';
import type { Role } from '../../contract/api/accounts.ts';
import { AUDIT_ACTIONS, type AuditAction } from '../../contract/audit-actions.ts';
import { api } from '../connection/connection.ts';
import { wholeNumber } from '../input/options.ts';
import { table } from '../output/layout.ts';
import { action, type CommandResult } from '../output/result.ts';
import { userTable } from '../output/users.ts';
import { addGroupCommands } from './admin-groups.ts';
import { addIdentityCommands } from './admin-identity.ts';
import { addLeavingCommands } from './admin-leaving.ts';
import { addQueueCommands } from './admin-queue.ts';
import { addQuotaCommand } from './admin-quota.ts';
import { addAdminStorageCommand } from './storage.ts';

const ROLES: Role[] = ['admin', 'operator', 'viewer'];

export function register(program: Command): void {
  const admin = program
    .command('admin')
    .description('manage users, groups, storage and the queue, as an administrator');
  admin
    .command('user-add <name>')
    .description('add a user, and print their token')
    .addOption(new Option('--role <role>', 'a viewer only reads').choices(ROLES).default('operator'))
    .action(action(addUser));
  admin.command('users').description('list users').action(action(listUsers));
  admin
    .command('set-role <name>')
    .description("change a user's role")
    .addArgument(new Argument('<role>').choices(ROLES))
    .action(action(setRole));
  addQuotaCommand(admin);
  addLeavingCommands(admin);
  addGroupCommands(admin);
  addIdentityCommands(admin);
  addAdminStorageCommand(admin);
  addQueueCommands(admin);
  admin
    .command('audit')
    .description('show who pushed, shared, submitted and was refused, the latest first')
    .option('--user <name>', "only this user's deeds")
    .addOption(new Option('--action <action>', 'only entries of this kind').choices(AUDIT_ACTIONS))
    .option('--subject <text>', 'only entries whose subject or detail has this text')
    .option('-n, --limit <count>', 'how many', wholeNumber, 100)
    .action(action(audit));
}

async function addUser(name: string, { role }: { role: Role }): Promise<CommandResult> {
  const issued = await (await api()).addUser(name, role);
  return {
    json: issued,
    text: `Added ${name} (${role}). They log in with "tp login --server URL --token -" and this token, shown only this once:\n${issued.token}`,
  };
}

async function listUsers(): Promise<CommandResult> {
  const users = await (await api()).users();
  return { json: users, text: userTable(users) };
}

async function setRole(name: string, role: Role): Promise<CommandResult> {
  const user = await (await api()).changeUser(name, { role });
  return { json: user, text: userTable([user]) };
}

async function audit({
  user,
  ...filters
}: {
  user?: string;
  action?: AuditAction;
  subject?: string;
  limit: number;
}): Promise<CommandResult> {
  const entries = await (await api()).audit({ actor: user, ...filters });
  const rows = entries.map(({ ordinal: _, detail, ...entry }) => ({
    ...entry,
    detail: detail.replace(/\s+/g, ' ').slice(0, 100),
  }));
  return { json: entries, text: table(rows, 'Nothing has been recorded.') };
}
