import type { Command } from 'commander';
import { api } from '../connection/connection.ts';
import { action, type CommandResult } from '../output/result.ts';

export function addDeleteCommand(job: Command): void {
  job
    .command('delete <run>')
    .description("delete an ended run's output, log, episodes and metrics, for good")
    .option('-y, --yes', 'ask nothing, which is also the default')
    .action(action(remove));
}

async function remove(id: string): Promise<CommandResult> {
  await (await api()).deleteRun(id);
  return { json: { run_id: id, deleted: true }, text: `Deleted ${id}.` };
}
