import type { Command } from 'commander';
import { api } from '../connection/connection.ts';
import { confirmed } from '../input/confirm.ts';
import { untilEnded } from '../jobs/follow.ts';
import { count } from '../output/layout.ts';
import { action, type CommandResult, wantsJson } from '../output/result.ts';

interface Flags {
  user?: string;
  queued?: boolean;
  yes?: boolean;
  wait: boolean;
}

export function addCancelAllCommand(job: Command): void {
  job
    .command('cancel-all')
    .description('stop all of your queued and running jobs')
    .option('--user <name>', "as an administrator, this user's instead")
    .option('--queued', 'only those that have not started')
    .option('-y, --yes', 'do not ask first, which it does only at a terminal')
    .option('--no-wait', 'do not wait until they have ended')
    .action(action(cancelAll));
}

async function cancelAll({ user, queued, yes, wait }: Flags): Promise<CommandResult> {
  const client = await api();
  if (!yes && process.stdin.isTTY && !wantsJson()) {
    const found = await client.cancelAll({ user, queued, dry_run: true });
    const question = `Stop ${count(found.stopped.length, 'run')} of ${found.user}?`;
    if (found.stopped.length > 0 && !(await confirmed(question)))
      return { json: undefined, text: 'Nothing was stopped.', failed: true };
  }
  const result = await client.cancelAll({ user, queued });
  for (const id of wait ? result.stopped : []) await untilEnded(client, id);
  if (result.stopped.length === 0)
    return { json: result, text: `${result.user} has no ${queued ? 'queued ' : ''}run to stop.` };
  const headline = `${wait ? 'Stopped' : 'Stopping'} ${count(result.stopped.length, 'run')} of ${result.user}:`;
  return { json: result, text: [headline, ...result.stopped].join('\n') };
}
