import { type Command, InvalidArgumentError } from 'commander';
import { TrainplaneError } from '../../contract/errors.ts';
import { api } from '../connection/connection.ts';
import { action, type CommandResult } from '../output/result.ts';
import { userTable } from '../output/users.ts';

type Limit = number | 'none';

export function addQuotaCommand(admin: Command): void {
  admin
    .command('set-quota <name>')
    .description('limit what a user may hold. "none" lifts a limit')
    .option('--gpus <count>', 'GPUs at once', limit)
    .option('--jobs <count>', 'jobs at once', limit)
    .option('--daily-gpu-hours <hours>', 'GPU-hours in a UTC day', limit)
    .action(action(setQuota));
}

function limit(text: string): Limit {
  if (text === 'none') return text;
  if (text.trim() && Number(text) >= 0) return Number(text);
  throw new InvalidArgumentError('Give a number, or "none".');
}

async function setQuota(
  name: string,
  flags: { gpus?: Limit; jobs?: Limit; dailyGpuHours?: Limit },
): Promise<CommandResult> {
  if (Object.keys(flags).length === 0)
    throw new TrainplaneError('usage', 'Give at least one of --gpus, --jobs and --daily-gpu-hours.');
  const [gpus, jobs, daily_gpu_hours] = [flags.gpus, flags.jobs, flags.dailyGpuHours].map((one) =>
    one === 'none' ? null : one,
  );
  const user = await (await api()).changeUser(name, { quota: { gpus, jobs, daily_gpu_hours } });
  return { json: user, text: userTable([user]) };
}
