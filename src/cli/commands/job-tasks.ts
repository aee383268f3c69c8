import { writeFile } from 'node:fs/promises';
import type { ApiClient } from '../../client/api-client.ts';
import { readPages } from '../../client/pages.ts';
import type { RunTask, RunTaskQuery } from '../../contract/api/run-tasks.ts';
import type { Run, RunDetail, SelectedTask } from '../../contract/api/runs.ts';
import { TASK_OUTCOMES } from '../../contract/episode-endings.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import { isScoredHere } from '../../contract/run-environment.ts';
import { count, oneLine, round, table } from '../output/layout.ts';
import { isMixed } from '../output/mix.ts';
import { type CommandResult, note, wantsJson } from '../output/result.ts';

const PAGE = 5000;

interface Flags extends Partial<Pick<RunTaskQuery, 'environment' | 'validation' | 'solved' | 'unsolved' | 'mixed'>> {
  step?: number;
  minStep?: number;
  maxStep?: number;
  minScored?: number;
  ids?: boolean;
  selected?: boolean;
  output?: string;
}

interface Listing {
  found: SelectedTask[];
  asText(): string;
}

export async function tasks(client: ApiClient, run: RunDetail, flags: Flags): Promise<CommandResult> {
  const { ids, output: file } = flags;
  const { found, asText } = await (flags.selected ? selectedTasks : playedTasks)(client, run, flags);
  if (file) {
    await writeFile(file, ids ? idLines(found) : jsonText(found, file));
    return {
      json: { file, tasks: found.length },
      text: `Wrote ${count(found.length, 'task')} of ${run.run_id} to ${file}.`,
    };
  }
  if (ids) return { json: found.map(({ task_id }) => task_id), text: wantsJson() ? '' : idLines(found).trimEnd() };
  return { json: found, text: wantsJson() ? '' : asText() };
}

async function playedTasks(client: ApiClient, run: RunDetail, flags: Flags): Promise<Listing> {
  const found = await readTasks(client, run, flags);
  for (const caveat of caveatsOf(found, run, flags)) note(caveat);
  return { found, asText: () => taskTable(found, run) };
}

async function selectedTasks(client: ApiClient, run: Run, flags: Flags): Promise<Listing> {
  if (Object.keys(flags).some((flag) => !['selected', 'ids', 'output'].includes(flag)))
    throw new TrainplaneError('usage', '--selected lists all that the run was given. Leave the filters out.');
  const found = await client.selectedTasks(run.run_id);
  const rows = found.map(({ environment, task_index: index, task_id: task }) => ({ environment, index, task }));
  return { found, asText: () => table(rows, '') };
}

async function readTasks(client: ApiClient, run: Run, flags: Flags): Promise<RunTask[]> {
  const { environment, validation, solved, unsolved, mixed, step, minStep = 0, maxStep = Infinity } = flags;
  if (minStep > maxStep) throw new TrainplaneError('usage', '--min-step is above --max-step. Swap them.');
  const steps = { train_step: step, min_step: flags.minStep, max_step: flags.maxStep };
  const query = { environment, validation, solved, unsolved, mixed, min_scored: flags.minScored, ...steps };
  const found: RunTask[] = [];
  for await (const task of readPages((page) => client.runTasks(run.run_id, { ...query, ...page }), PAGE))
    found.push(task);
  const positions = new Map(run.environments.map(({ ref }, position) => [ref, position]));
  return found.sort((a, b) => (positions.get(a.environment) ?? 0) - (positions.get(b.environment) ?? 0));
}

function caveatsOf(found: RunTask[], run: RunDetail, flags: Flags): string[] {
  const earlier = run.operation === 'train' ? run.lineage.resumed_from : [];
  const apart =
    earlier.length > 0 &&
    `${run.run_id} went on from ${earlier.join(', ')}, whose episodes are not counted here. To use both, list each to a .jsonl file, and join the files.`;
  if (found.length === 0) return [whyNone(run, flags), ...(apart ? [apart] : [])];
  const once = found.filter(({ scored }) => scored === 1).length;
  const isJudged = flags.solved || flags.unsolved;
  const unusual = new Map(
    found.flatMap((task) => (task.full_reward === 1 ? [] : [[task.environment, task.full_reward]])),
  );
  return [
    apart,
    flags.ids && run.operation === 'eval' && 'These are the ids of held-out tasks, and so are not for --tasks.',
    ...[...unusual].map(([ref, full]) => `In ${ref}, a task counts as solved at a reward of ${round(full)}.`),
    isJudged &&
      once > 0 &&
      `${count(once, 'task')} had one scored attempt, which shows little. --min-scored 2 leaves those out.`,
    flags.ids &&
      new Set(found.map(({ environment }) => environment)).size > 1 &&
      'These ids are from several environments, and do not say which. Add --environment, or leave --ids out.',
  ].filter((caveat) => typeof caveat === 'string');
}

function whyNone({ run_id, environment, episodes }: Run, { mixed, validation, step, minStep, maxStep }: Flags): string {
  if (!environment || !isScoredHere(environment) || episodes.scored + episodes.faulted === 0)
    return `${run_id} has no episodes that were played to their end here.`;
  return [
    `${run_id} has no such tasks.`,
    mixed && 'A mixed task needs at least two scored attempts, with different rewards.',
    !validation && episodes.validation && 'Validation episodes count only with --validation.',
    (step ?? minStep ?? maxStep) !== undefined &&
      'A filter by step leaves out episodes for which the trainer named none.',
  ]
    .filter(Boolean)
    .join(' ');
}

function taskTable(found: RunTask[], run: Run): string {
  if (found.length === 0) return '';
  const rows = found.map((task) => ({
    ...(isMixed(run) && { environment: task.environment }),
    index: task.task_index,
    task: oneLine(task.task_id),
    attempts: task.attempts,
    mean: task.mean === null ? null : round(task.mean),
    std: task.std === null ? null : round(task.std),
    faults: task.faults,
    outcome: task.outcome,
  }));
  const totals = [...TASK_OUTCOMES, null].flatMap((outcome) => {
    const amount = found.filter((task) => task.outcome === outcome).length;
    return amount > 0 ? `${amount} ${outcome ?? 'with only faults'}` : [];
  });
  return `${table(rows, '')}\n\n${count(found.length, 'task')}: ${totals.join(', ')}.`;
}

function idLines(found: SelectedTask[]): string {
  const odd = found.find(({ task_id }) => /[\p{Cc}\u2028\u2029]|^[\s[{"]|\s$/u.test(task_id));
  if (!odd) return found.map(({ task_id }) => `${task_id}\n`).join('');
  throw new TrainplaneError(
    'usage',
    `The id ${JSON.stringify(odd.task_id)} would not be read back from a line of its own. Leave --ids out, and use --json or -o.`,
  );
}

function jsonText(found: SelectedTask[], file: string): string {
  const lines = found.map((task) => JSON.stringify(task));
  return /\.(jsonl|ndjson)$/i.test(file) ? lines.map((line) => `${line}\n`).join('') : `[${lines.join(',\n')}]\n`;
}
