import type { Command } from 'commander';
import type { RunDeletion, RunFilter } from '../../contract/api/storage.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import { DELETED_AT_ONCE } from '../../contract/run-deletion.ts';
import { FINAL_STATES, type FinalState } from '../../contract/run-state.ts';
import { DURATION_RULE, parseTimeLimit } from '../../text/duration.ts';
import { formatBytes } from '../../text/sizes.ts';
import { api } from '../connection/connection.ts';
import { confirmDeletion, DRY_RUN_FLAG } from '../input/confirm-deletion.ts';
import { ago, count, table } from '../output/layout.ts';
import { action, type CommandResult, note } from '../output/result.ts';

interface Flags {
  olderThan?: string;
  state?: string;
  exp?: string;
  sweep?: string;
  user?: string;
  dryRun?: boolean;
  yes?: boolean;
}

/** Of the runs that a question or a result lists. A dry run lists them all. */
const LISTED = 20;

export function addDeleteCommand(job: Command): void {
  withFilters(job.command('delete [run]'))
    .description("delete an ended run's output, log, episodes and metrics, for good; or those of all that match")
    .action(action((id: string | undefined, flags: Flags) => (id === undefined ? clean(flags) : deleteOne(id, flags))));
  withFilters(job.command('clean'))
    .description('delete your ended runs that match filters, for good')
    .action(action(clean));
}

function withFilters(command: Command): Command {
  return command
    .option('--older-than <duration>', 'runs that ended at least so long ago, such as 30d')
    .option('--state <states>', `runs in these states, with commas: ${FINAL_STATES.join(', ')}`)
    .option('--exp <experiment>', "that experiment's runs")
    .option('--sweep <id>', "that sweep's runs")
    .option('--user <name>', "the runs of one of your groups, or for an administrator anyone's, in place of yours")
    .option(...DRY_RUN_FLAG)
    .option('-y, --yes', 'do it without asking; a run that is named is never asked about');
}

async function deleteOne(id: string, flags: Flags): Promise<CommandResult> {
  if (hasAny(filterOf(flags))) throw new TrainplaneError('usage', 'Name a run or give filters, and not both.');
  const client = await api();
  if (flags.dryRun) return dryRun(await client.previewRunDeletion({ run: id }));
  await client.deleteRun(id);
  return { json: { run_id: id, deleted: true }, text: `Deleted ${id}.` };
}

async function clean(flags: Flags): Promise<CommandResult> {
  const filter = filterOf(flags);
  if (!hasAny(filter))
    throw new TrainplaneError(
      'usage',
      'Say which runs to delete, with --older-than, --state, --exp, --sweep or --user. "tp job delete <run>" deletes one.',
    );
  const client = await api();
  const preview = await client.previewRunDeletion(filter);
  if (flags.dryRun) return dryRun(preview);
  if (!flags.yes && preview.runs.length > 0) await confirmDeletion(deletionText(preview, 'This would delete', LISTED));

  const done: RunDeletion = { runs: [], skipped: preview.skipped, bytes: 0 };
  const ids = preview.runs.map(({ run_id }) => run_id);
  for (let next = 0; next < ids.length; next += DELETED_AT_ONCE) {
    const part = await client.deleteRuns(ids.slice(next, next + DELETED_AT_ONCE)).catch((error) => {
      if (next > 0)
        note(`${count(done.runs.length, 'run')} had been deleted by then. The same command deletes the rest.`);
      throw error;
    });
    done.runs.push(...part.runs);
    done.skipped.push(...part.skipped);
    done.bytes += part.bytes;
  }
  return { json: { ...done, deleted: true }, text: deletionText(done, 'Deleted', LISTED) };
}

function dryRun(preview: RunDeletion): CommandResult {
  const text = deletionText(preview, 'This would delete', Number.POSITIVE_INFINITY);
  return { json: { ...preview, deleted: false }, text };
}

const hasAny = (filter: RunFilter) => Object.values(filter).some((value) => value !== undefined);

function filterOf({ olderThan, state, exp, sweep, user }: Flags): RunFilter {
  // An unset variable in a script must not widen what is deleted.
  if ([olderThan, state, exp, sweep, user].includes(''))
    throw new TrainplaneError('usage', 'A filter is empty. Give it a value, or leave it out.');
  // A bare number would be seconds, and whoever writes 30 means days.
  const older_than_s = olderThan ? parseTimeLimit(olderThan) : undefined;
  if (olderThan && older_than_s === undefined)
    throw new TrainplaneError('usage', `--older-than is "${olderThan}": ${DURATION_RULE}.`);
  const states = state?.split(',').map((one) => one.trim()) as FinalState[] | undefined;
  if (states?.some((one) => !FINAL_STATES.includes(one)))
    throw new TrainplaneError(
      'usage',
      `--state is "${state}". Only ended runs can be deleted, so choose among ${FINAL_STATES.join(', ')}.`,
    );
  return { older_than_s, states, experiment: exp, sweep, user };
}

function deletionText({ runs, skipped, bytes }: RunDeletion, verb: string, most: number): string {
  if (runs.length + skipped.length === 0) return 'No run matches, so there is nothing to delete.';
  const rows = runs.slice(0, most).map((run) => ({
    run: run.run_id,
    user: run.user,
    experiment: run.experiment,
    state: run.state,
    ended: run.ended_at && ago(run.ended_at),
    size: run.bytes === null ? null : formatBytes(run.bytes),
  }));
  const atLeast = runs.some((run) => run.bytes === null) ? 'at least ' : '';
  return [
    table(rows, ''),
    runs.length > most && `... and ${runs.length - most} more.`,
    ...skipped.map(({ run_id, reason }) => `Skipped ${run_id}: ${reason}`),
    `${verb} ${count(runs.length, 'run')}, with ${atLeast}${formatBytes(bytes)} of output and records.`,
  ]
    .filter(Boolean)
    .join('\n');
}
