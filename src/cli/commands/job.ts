import { type Command, Option } from 'commander';
import type { ApiClient } from '../../client/api-client.ts';
import type { RunDetail, RunQuery } from '../../contract/api/runs.ts';
import type { Resumption } from '../../contract/api/submission.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import { isFinal, RUN_STATES } from '../../contract/run-state.ts';
import { WHOLE_SWEEP } from '../../contract/sweep-standings.ts';
import { api } from '../connection/connection.ts';
import { moment } from '../input/moment.ts';
import { once, WAIT, wholeNumber } from '../input/options.ts';
import { withQueueOptions } from '../input/queue-options.ts';
import { downloadOutput } from '../jobs/download.ts';
import { followLog, printLog, untilEnded } from '../jobs/follow.ts';
import { afterSubmitting } from '../jobs/submitted.ts';
import { count } from '../output/layout.ts';
import { action, type CommandResult, note, wantsJson, warn } from '../output/result.ts';
import { runStatus, runTable } from '../output/runs.ts';
import { sweepResult } from '../output/sweep.ts';
import { withEpisodeFilters } from './episode-filters.ts';
import { addCancelAllCommand } from './job-cancel-all.ts';
import { addDeleteCommand } from './job-delete.ts';
import { metrics } from './job-metrics.ts';
import { rewards } from './job-rewards.ts';
import { samples } from './job-samples.ts';
import { tasks } from './job-tasks.ts';
import { addShareCommand } from './sharing.ts';

type RunHandler<Flags> = (client: ApiClient, run: RunDetail, flags: Flags) => Promise<CommandResult> | CommandResult;

export function register(program: Command): void {
  const job = program.command('job').description('watch and manage runs');
  const onRun = <Flags>(name: string, description: string, handle: RunHandler<Flags>) =>
    job
      .command(name)
      .description(description)
      .argument('[run]', 'by default, your newest')
      .action(
        action(async (id: string | undefined, flags: Flags) => {
          const client = await api();
          return handle(client, await client.run(id ?? (await newestRun(client))), flags);
        }),
      );

  job
    .command('ls')
    .description('list your runs, the newest first')
    .option('--all', "also others' runs that you may see")
    .option('--user <name>', 'only those that this user or group owns or submitted, as far as you may see them', once)
    .option('--since <when>', 'only those submitted since a UTC date or time, or within an age such as 7d', moment)
    .option('--exp <experiment>', "only this experiment's")
    .option('--sweep <sweep>', "only this sweep's, the best by validation first")
    .addOption(new Option('--state <state>', 'only those in this state').choices(RUN_STATES))
    .option('-n, --limit <count>', 'how many; by default 100, or all of a sweep', wholeNumber)
    .action(action(list));
  onRun('status', 'describe a run', (_client, run) => ({ json: run, text: runStatus(run) }));
  onRun('logs', "print a run's log, and follow it until the run and its retries end", logs)
    .option('-n, --lines <count>', 'start this many lines from the end; 0 for all', wholeNumber, 0)
    .option('--no-follow', 'print only what is there now');
  onRun('metrics', 'draw the reward that was scored here, and the metrics that a job reported', metrics)
    .option('--key <key>', 'only this metric, such as loss or platform:reward')
    .option('--rewards', 'put the reward, its components and its groups in the JSON or CSV too')
    .option('--hardware', 'CPU, memory and GPU use instead')
    .option('--csv', 'print every point as CSV')
    .option('-o, --output <file>', 'write that CSV to a file');
  onRun('rewards', 'draw the mean reward that was scored here, also for each environment of a mix', rewards)
    .option('--components', "each of the verifier's components instead")
    .option('--groups', "the reward for each value of the manifest's group_by instead");
  withEpisodeFilters(onRun('samples', "show a run's episodes", samples))
    .option('--jsonl', 'print one JSON object on each line')
    .option('-o, --output <file>', 'write those lines to a file')
    .option('--reported', 'the samples that the job reported instead')
    .option('-n, --limit <count>', 'how many; 0 for all. By default 20, or all as JSONL', wholeNumber);
  onRun('tasks', "list each task's attempts, mean reward, spread and faults", tasks)
    .option('--solved', 'those that always got the full reward')
    .option('--unsolved', 'those that always got the same reward, below the full one')
    .option('--mixed', 'those whose rewards differ, and so can teach')
    .option('--min-scored <count>', 'only those with at least so many scored attempts', wholeNumber)
    .option('--environment <ref>', "only those of this one of a mix's environments", once)
    .option('--step <N>', "count only this training step's episodes", wholeNumber)
    .option('--min-step <N>', 'count only the episodes from this step on', wholeNumber)
    .option('--max-step <N>', 'count only the episodes up to this step', wholeNumber)
    .option('--validation', 'count the episodes that were played for validation instead')
    .option('--selected', 'instead, the tasks that --tasks gave the run, played or not')
    .option('--ids', 'only their ids, one on each line')
    .option(
      '-o, --output <file>',
      'write them to a file for "tp submit --tasks", as JSON or, to a .jsonl, as JSON Lines',
    );
  onRun('stop', 'send a job SIGTERM, and end it after the grace period', stop).option(
    '--no-wait',
    'do not wait until it has ended',
  );
  job
    .command('stop-sweep <sweep>')
    .description("stop all of a sweep's runs and --then steps")
    .option('--no-wait', 'do not wait until they have ended')
    .action(action(stopSweep));
  addCancelAllCommand(job);
  withQueueOptions(
    onRun('resume', 'continue a stopped or failed run, or complete an evaluation, as a new run', resume),
  ).option(...WAIT);
  onRun('rescore', "score a run's stored rollouts with another verifier, as a new run", rescore)
    .option('--environment <ref>', "by default, the newest version of the run's; of a mix, name one", once)
    .option(...WAIT);
  onRun('download', "copy a run's output here", download)
    .option('-o, --output <dir>', 'where to; by default, a folder named after the run')
    .option('--path <path>', 'only this file or folder of it')
    .option('--overwrite', 'replace files that exist');
  addDeleteCommand(job);
  addShareCommand(job, 'run');
}

async function newestRun(client: ApiClient): Promise<string> {
  const [newest] = await client.runs({ limit: 1 });
  if (newest) return newest.run_id;
  throw new TrainplaneError('not_found', 'You have no runs. Start one with "tp submit <experiment>".');
}

async function list({ exp, ...query }: Partial<RunQuery> & { exp?: string }): Promise<CommandResult> {
  const client = await api();
  if (query.sweep !== undefined)
    return sweepResult(await client.runs({ ...query, experiment: exp, limit: WHOLE_SWEEP }), query.limit);
  const { limit = 100 } = query;
  const runs = await client.runs({ ...query, experiment: exp, limit, differences: true });
  if (runs.length === limit) note(`These are the newest ${runs.length}. -n shows more.`);
  const isFiltered = Boolean(exp ?? query.state ?? query.since ?? query.user);
  const empty = isFiltered
    ? 'No run matches those filters.'
    : 'There are no runs. Start one with "tp submit <experiment>".';
  return { json: runs, text: runTable(runs, { withUser: Boolean(query.all || query.user), empty }) };
}

async function logs(
  client: ApiClient,
  { run_id }: RunDetail,
  flags: { lines: number; follow: boolean },
): Promise<CommandResult> {
  const chunks: string[] = [];
  const extent = { tail: flags.lines || undefined, untilEnd: flags.follow };
  if (wantsJson()) await followLog(client, run_id, { ...extent, write: (text) => chunks.push(text) });
  else await printLog(client, run_id, process.stdout, extent);
  return { json: { run_id, text: chunks.join('') }, text: '' };
}

async function stop(client: ApiClient, before: RunDetail, { wait }: { wait: boolean }): Promise<CommandResult> {
  const id = before.run_id;
  let run = await client.stop(id);
  while (run.retried_by) run = await client.run(run.retried_by);
  if (wait && !isFinal(run.state)) {
    note(`Stopping ${run.run_id}.`);
    run = await untilEnded(client, run.run_id);
  }
  if (run.run_id !== id)
    return { json: run, text: `${id} was retried as ${run.run_id}, whose state is now ${run.state}.` };
  const cancelled = before.retry_pending ? ' Its retry is cancelled.' : '';
  return {
    json: run,
    text: isFinal(before.state) ? `${id} had already ${run.state}.${cancelled}` : `${id} is ${run.state}.`,
  };
}

async function stopSweep(id: string, { wait }: { wait: boolean }): Promise<CommandResult> {
  const client = await api();
  const result = await client.stopSweep(id);
  for (const runId of wait ? result.stopped : []) await untilEnded(client, runId);
  const done = `${wait ? 'Stopped' : 'Stopping'} ${count(result.stopped.length, 'run')} of ${id}.`;
  return { json: result, text: result.stopped.length > 0 ? done : `No run of ${id} was left to stop.` };
}

async function resume(
  client: ApiClient,
  run: RunDetail,
  { wait, priority, retries }: Resumption & { wait?: boolean },
): Promise<CommandResult> {
  return afterSubmitting(client, await client.resumeWith(run.run_id, { priority, retries }), wait);
}

async function rescore(
  client: ApiClient,
  run: RunDetail,
  flags: { environment?: string; wait?: boolean },
): Promise<CommandResult> {
  return afterSubmitting(client, await client.rescore(run.run_id, flags.environment), flags.wait);
}

async function download(
  client: ApiClient,
  run: RunDetail,
  flags: { output?: string; path?: string; overwrite?: boolean },
): Promise<CommandResult> {
  const dir = flags.output ?? run.run_id;
  if (!isFinal(run.state)) warn([`${run.run_id} is ${run.state}, so its files may be half-written.`]);
  const { files, skipped } = await downloadOutput(client, run, { dir, only: flags.path, overwrite: flags.overwrite });
  warn(skipped.map((path) => `${path} is left out: it cannot be read, or is a link that leads out of the output.`));
  return {
    json: { run_id: run.run_id, dir, files, skipped },
    text: `Downloaded ${count(files.length, 'file')} of ${run.run_id} (${run.operation}) to ${dir}.`,
  };
}
