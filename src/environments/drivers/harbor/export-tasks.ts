import { appendFileSync, existsSync, mkdirSync } from 'node:fs';
import { join, posix } from 'node:path';
import { TrainplaneError } from '../../../contract/errors.ts';
import { MANIFEST_FILE } from '../../../contract/manifest.ts';
import { SPLITS, type Split } from '../../../contract/operation.ts';
import type { Task } from '../../../contract/task.ts';
import type { TaskImages } from '../../../contract/workspace.ts';
import { digestOfFiles } from '../../../files/digest.ts';
import type { ExportedTasks } from '../../driver.ts';
import { type Declared, groupColumnOf } from './declaration.ts';
import { PLAN_COLUMN, type TaskPlan } from './plan.ts';
import { type HarborTask, readTask } from './read-task.ts';
import { CONFIG_FILE, taskFoldersIn } from './task-list.ts';
import { Unsupported } from './unsupported.ts';

const FILES_COLUMN = 'task_files';

/** Writes a row for each task. Every task that cannot run here is named in one refusal. */
export async function exportTasks(declared: Declared, dir: string, scratchDir: string): Promise<ExportedTasks> {
  const { source } = declared;
  const splits = SPLITS.filter((split) => source[split]);
  const folders = { train: includedIn(dir, declared, 'train'), eval: includedIn(dir, declared, 'eval') };
  const refused = new Map<string, string>();
  const differing = new Map<string, string[]>();
  mkdirSync(scratchDir, { recursive: true });
  for (const split of splits) {
    for (const path of folders[split]) {
      try {
        const task = readTask(dir, path, declared);
        appendFileSync(join(scratchDir, `${split}.jsonl`), `${JSON.stringify(await rowOf(task, dir, declared))}\n`);
        for (const how of task.differences) differing.set(how, [...(differing.get(how) ?? []), path]);
      } catch (error) {
        if (!(error instanceof Unsupported)) throw error;
        refused.set(path, error.message);
      }
    }
  }
  if (refused.size > 0) throw refusalOf(refused, dir);
  const metrics = splits.map((split) => `${source[split]}/metric.py`).filter((path) => existsSync(join(dir, path)));
  return {
    dir: scratchDir,
    declaration: {
      ...Object.fromEntries(splits.map((split) => [split, `${split}.jsonl`])),
      fields: { id: 'id', prompt: 'prompt', answer: 'answer', solution: 'solution' },
      inputs: source.identify_by === 'files' ? [FILES_COLUMN] : undefined,
      hidden: source.group_by ? [PLAN_COLUMN, 'metadata'] : [PLAN_COLUMN],
      group_by: groupColumnOf(source),
    },
    hasReaders: true,
    shownColumns: [FILES_COLUMN],
    naming: {
      placeOf: (split, line) => folders[split][line - 1] ?? split,
      howToTellApart: `If their files make them different tasks, write "identify_by: files" under "source" in ${MANIFEST_FILE}.`,
    },
    imagesOf,
    warnings: [
      ...[...differing].map(
        ([how, [first, ...others]]) => `${first}${others[0] ? ` and ${others.length} more` : ''}: ${how}.`,
      ),
      ...metrics.map((path) => `${path} is not run. A report gives the mean of the reward and of each component.`),
    ],
  };
}

function includedIn(dir: string, { source }: Declared, split: Split): string[] {
  const folder = source[split];
  if (!folder) return [];
  const paths = taskFoldersIn(dir, folder).filter((path) => !source.exclude?.includes(path));
  const refuse = (problem: string) =>
    new TrainplaneError('invalid_input', `${MANIFEST_FILE}: source.${split}: ${problem}`);
  if (existsSync(join(dir, folder, CONFIG_FILE)))
    throw refuse(`"${folder}" is one task. Name the folder that holds the tasks' folders.`);
  if (paths.length === 0) throw refuse(`"${folder}" has no task that is not excluded. Add one, or remove the key.`);
  return paths;
}

async function rowOf(
  { instruction, solution, plan, metadata, definingFiles }: HarborTask,
  dir: string,
  { source }: Declared,
) {
  const row = {
    id: posix.basename(plan.folder),
    prompt: instruction,
    answer: null,
    solution,
    [PLAN_COLUMN]: plan,
    metadata: source.group_by && metadata,
  };
  if (source.identify_by !== 'files') return row;
  return {
    ...row,
    [FILES_COLUMN]: `${await digestOfFiles(join(dir, plan.folder), definingFiles)} ${plan.image ?? ''}`,
  };
}

function imagesOf(task: Task): TaskImages {
  const { image, build } = task[PLAN_COLUMN] as TaskPlan;
  if (build) return { names: build.bases, isBuilt: true };
  return image ? { names: [image] } : { names: [], usesDefault: true };
}

function refusalOf(refused: Map<string, string>, dir: string): TrainplaneError {
  const tasks = [...refused.keys()].filter((path) => existsSync(join(dir, path, CONFIG_FILE)));
  const lines = [
    `${refused.size} of the Harbor tasks cannot run here:`,
    ...[...refused].map(([path, reasons]) => `  ${path}: ${reasons}.`),
    tasks.length < refused.size && `Move each folder that has no ${CONFIG_FILE} out of its split's folder.`,
    tasks.length > 0 && `To go on without them, list them under "source" in ${MANIFEST_FILE}:`,
    tasks.length > 0 && `  exclude: ${JSON.stringify(tasks).replaceAll('","', '", "')}`,
    tasks.length > 0 && 'Keep any tasks that are listed there already.',
  ];
  return new TrainplaneError('invalid_input', lines.filter(Boolean).join('\n'));
}
