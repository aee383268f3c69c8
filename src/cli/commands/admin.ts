import { Argument, type Command, InvalidArgumentError, Option } from 'commander';
import type { Role, User, UserChange } from '../../contract/api/accounts.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import { api } from '../connection/connection.ts';
import { wholeNumber } from '../input/options.ts';
import { table } from '../output/layout.ts';
import { action, type CommandResult } from '../output/result.ts';

const ROLES: Role[] = ['admin', 'operator', 'viewer'];

type Limit = number | 'none';

export function register(program: Command): void {
  const admin = program.command('admin').description('manage users, as an administrator');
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
    .action(action((name: string, role: Role) => change(name, { role })));
  admin
    .command('set-quota <name>')
    .description('limit what a user may hold. "none" lifts a limit')
    .option('--gpus <count>', 'GPUs at once', limit)
    .option('--jobs <count>', 'jobs at once', limit)
    .option('--daily-gpu-hours <hours>', 'GPU-hours in a UTC day', limit)
    .action(action(setQuota));
  admin
    .command('disable <name>')
    .description("refuse a user's tokens and hold their queued runs. Running jobs go on")
    .action(action((name: string) => change(name, { disabled: true })));
  admin
    .command('enable <name>')
    .description('undo "disable"')
    .action(action((name: string) => change(name, { disabled: false })));
  admin
    .command('audit')
    .description('show who pushed, shared, submitted and was refused, the latest first')
    .option('--user <name>', "only this user's deeds")
    .option('-n, --limit <count>', 'how many', wholeNumber, 100)
    .action(action(audit));
}

function limit(text: string): Limit {
  if (text === 'none') return text;
  if (text.trim() && Number(text) >= 0) return Number(text);
  throw new InvalidArgumentError('Give a number, or "none".');
}

async function addUser(name: string, { role }: { role: Role }): Promise<CommandResult> {
  const issued = await (await api()).addUser(name, role);
  return {
    json: issued,
    text: `Added ${name} (${role}). They log in with "tp login" and this token, shown only this once:\n${issued.token}`,
  };
}

async function listUsers(): Promise<CommandResult> {
  const users = await (await api()).users();
  return { json: users, text: userTable(users) };
}

function setQuota(name: string, flags: { gpus?: Limit; jobs?: Limit; dailyGpuHours?: Limit }): Promise<CommandResult> {
  if (Object.keys(flags).length === 0)
    throw new TrainplaneError('usage', 'Give at least one of --gpus, --jobs and --daily-gpu-hours.');
  const [gpus, jobs, daily_gpu_hours] = [flags.gpus, flags.jobs, flags.dailyGpuHours].map((one) =>
    one === 'none' ? null : one,
  );
  return change(name, { quota: { gpus, jobs, daily_gpu_hours } });
}

async function change(name: string, changes: UserChange): Promise<CommandResult> {
  const user = await (await api()).changeUser(name, changes);
  return { json: user, text: userTable([user]) };
}

async function audit(flags: { user?: string; limit: number }): Promise<CommandResult> {
  const entries = await (await api()).audit({ actor: flags.user, limit: flags.limit });
  const rows = entries.map(({ ordinal: _, detail, ...entry }) => ({
    ...entry,
    detail: detail.replace(/\s+/g, ' ').slice(0, 100),
  }));
  return { json: entries, text: table(rows, 'Nothing has been recorded.') };
}

function userTable(users: User[]): string {
  const rows = users.map(({ name, role, disabled, quota }) => ({
    user: name,
    role: disabled ? `${role} (disabled)` : role,
    gpus: quota.gpus,
    jobs: quota.jobs,
    'gpu-hours/day': quota.daily_gpu_hours,
  }));
  return table(rows, '');
}
