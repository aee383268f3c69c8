import { type Command, InvalidArgumentError } from 'commander';
import type { QuotaChange } from '../../contract/api/quotas.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import { size } from '../../formats/setting-values.ts';
import { api } from '../connection/connection.ts';
import { once } from '../input/options.ts';
import { table } from '../output/layout.ts';
import { action, type CommandResult, warn } from '../output/result.ts';
import { quotaCells } from '../output/users.ts';

type Limit<Value = number> = Value | 'none' | 'default';

interface Flags {
  gpus?: Limit;
  profile?: string;
  jobs?: Limit;
  dailyGpuHours?: Limit;
  storage?: Limit;
  priority?: Limit;
  profiles?: Limit<string[]>;
  reset?: boolean;
}

const whole = limitOf('a whole number', (text) => (/^\d+$/.test(text) ? Number(text) : undefined));
const hours = limitOf('a number', (text) =>
  text.trim() && Number(text) >= 0 && Number.isFinite(Number(text)) ? Number(text) : undefined,
);
const bytes = limitOf('a size such as 500G', (text) => (text === '0' ? 0 : size.safeParse(text).data));
const names = limitOf('names with commas between them', (text) => {
  const all = text.split(',').map((name) => name.trim());
  return all.includes('') ? undefined : [...new Set(all)];
});

export function addQuotaCommand(admin: Command): void {
  admin
    .command('set-quota <name>')
    .description('limit what a user or a group may hold. "none" lifts a limit, and "default" restores it')
    .option('--gpus <count>', 'GPUs at once', whole)
    .option('--profile <name>', "make --gpus a limit on this profile's GPUs alone", once)
    .option('--jobs <count>', 'jobs at once', whole)
    .option('--daily-gpu-hours <hours>', 'GPU-hours in a UTC day', hours)
    .option('--storage <size>', 'disk space, such as 500G', bytes)
    .option('--priority <N>', 'the highest priority that a job may ask for', whole)
    .option('--profiles <a,b>', 'the only profiles that may be used', names)
    .option('--reset', 'first put every limit back to its default')
    .action(action(setQuota));
}

function limitOf<Value>(kind: string, parse: (text: string) => Value | undefined) {
  return (text: string, earlier?: Limit<Value>): Limit<Value> => {
    if (earlier !== undefined) throw new InvalidArgumentError('It was already given. Give it once.');
    const limit = text === 'none' || text === 'default' ? text : parse(text);
    if (limit !== undefined) return limit;
    throw new InvalidArgumentError(`Give ${kind}, "none" or "default".`);
  };
}

async function setQuota(name: string, flags: Flags): Promise<CommandResult> {
  const quota = changeOf(flags);
  const user = await (await api()).changeUser(name, { quota });
  if (Array.isArray(quota.profiles) && !quota.profiles.includes('cpu'))
    warn(['without the profile cpu, they cannot rescore a run, nor evaluate an endpoint on it.']);
  return { json: user, text: table([{ name, ...quotaCells(user.quota) }], '') };
}

function changeOf({ profile, ...flags }: Flags): QuotaChange {
  if (
    profile !== undefined &&
    (flags.gpus === undefined || Object.keys(flags).some((flag) => !['gpus', 'reset'].includes(flag)))
  )
    throw new TrainplaneError(
      'usage',
      `--profile goes with --gpus alone, as in --profile ${profile} --gpus 8. To allow only some profiles, use --profiles.`,
    );
  if (Object.keys(flags).length === 0)
    throw new TrainplaneError(
      'usage',
      'Give at least one of --gpus, --jobs, --daily-gpu-hours, --storage, --priority, --profiles and --reset.',
    );
  const sent = <Value>(limit: Limit<Value> | undefined) =>
    limit === 'none' ? null : (limit as Value | 'default' | undefined);
  return {
    ...(profile === undefined ? { gpus: sent(flags.gpus) } : { profile_gpus: { [profile]: sent(flags.gpus) ?? null } }),
    jobs: sent(flags.jobs),
    daily_gpu_hours: sent(flags.dailyGpuHours),
    storage: sent(flags.storage),
    priority: sent(flags.priority),
    profiles: sent(flags.profiles),
    reset: flags.reset,
  };
}
