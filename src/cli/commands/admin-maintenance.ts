import { setTimeout as sleep } from 'node:timers/promises';
import type { Command } from 'commander';
import { whileServerIsAway } from '../../client/retry.ts';
import type { Maintenance } from '../../contract/api/queue.ts';
import { formatDuration } from '../../text/duration.ts';
import { api } from '../connection/connection.ts';
import { ago, count, table } from '../output/layout.ts';
import { action, type CommandResult, note } from '../output/result.ts';

const POLL_MS = 1000;

export function addMaintenanceCommands(admin: Command): void {
  const maintenance = admin.command('maintenance').description('hold the queue, so that the machines fall idle');
  maintenance
    .command('drain')
    .description('start no more jobs, and let those that run end. Submissions are still queued')
    .option('--reason <text>', 'what queued runs and "tp submit" say')
    .option('--wait', 'wait until no job runs')
    .action(action(drain));
  maintenance
    .command('resume')
    .description('start jobs again')
    .action(action(async () => resultOf(await (await api()).resumeQueue())));
  maintenance
    .command('status')
    .description('show whether the queue is drained, what still runs, and until when')
    .action(action(async () => resultOf(await (await api()).maintenance())));
}

async function drain({ reason, wait }: { reason?: string; wait?: boolean }): Promise<CommandResult> {
  const client = await api();
  let status = await client.drain(reason);
  if (wait && status.running.length > 0) note(`${resultOf(status).text}\nWaiting. Ctrl-C leaves the queue drained.`);
  while (wait && status.draining && status.running.length > 0) {
    await sleep(POLL_MS);
    status = await whileServerIsAway(client.maintenance, { forMs: 10 * 60_000 });
  }
  if (!status.draining) note('An administrator has resumed the queue meanwhile.');
  return { ...resultOf(status), failed: !status.draining };
}

function resultOf(status: Maintenance): CommandResult {
  const { draining, reason, drained_by, since, queued, running, idle_by } = status;
  const state =
    draining && since
      ? `The queue was drained by ${drained_by} ${ago(since)}${reason ? ` (${reason})` : ''}, and holds ${count(queued, 'run')}. "tp admin maintenance resume" opens it.`
      : `The queue is open, with ${count(queued, 'run')} waiting.`;
  const rows = running.map(({ run_id, ends_by, ...run }) => ({
    run: run_id,
    ...run,
    'ends by': ends_by ? timeText(ends_by) : 'no time limit',
  }));
  const outlook = idle_by
    ? `All of these end by ${timeText(idle_by)}.`
    : 'A job with no time limit may run until it is stopped.';
  return {
    json: status,
    text: [state, table(rows, 'No job is running.'), ...(rows.length > 0 ? [outlook] : [])].join('\n'),
  };
}

function timeText(time: string): string {
  const left = formatDuration(Math.max(0, Date.parse(time) - Date.now()) / 1000);
  return `${time.slice(0, 19).replace('T', ' ')} UTC (in ${left})`;
}
