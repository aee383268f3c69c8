import { appendFileSync, createWriteStream } from 'node:fs';
import { open } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { stringifyJsonAsWritten } from '../../contract/json.ts';
import type { AnswerForm, TaskDeclaration } from '../../contract/manifest.ts';
import { SPLITS, type Split } from '../../contract/operation.ts';
import type { TaskImages } from '../../contract/workspace.ts';
import { GroupCheck } from '../../tasks/groups/check-groups.ts';
import { UnservedColumns } from '../../tasks/hints/unserved.ts';
import { SplitOverlap } from '../../tasks/overlap/split-overlap.ts';
import { isComposed } from '../../tasks/questions/question.ts';
import { answerFormsOf, readTasks } from '../../tasks/read-tasks.ts';
import { bundleTaskFile, COMPOSED_EVAL_FILE, EXPORT_FOLDER } from '../bundle.ts';
import type { ExportedTasks } from '../driver.ts';
import { driverOf } from '../drivers/catalog/lookup.ts';
import { Oddities } from './oddities.ts';
import type { EnvironmentFolder } from './read-folder.ts';

export interface TaskSummary {
  splits: Partial<Record<Split, number>>;
  warnings: string[];
  /** The warnings about columns that the policy will not see, if there are any. They are among `warnings` too. */
  unserved?: string[];
  /** Those of each split's workspaces. */
  images?: Partial<Record<Split, TaskImages>>;
}

/** Exports the folder's tasks, and writes them into `bundleDir`. */
export async function writeTaskFiles(folder: EnvironmentFolder, bundleDir: string): Promise<TaskSummary> {
  return writeExportedTasks(folder, await exportTasks(folder, bundleDir), bundleDir);
}

export function exportTasks(
  { manifest, dir }: EnvironmentFolder,
  bundleDir: string,
): Promise<ExportedTasks | undefined> {
  return driverOf(manifest).exportTasks(manifest, dir, join(bundleDir, EXPORT_FOLDER));
}

/** Writes each split's task file into `bundleDir`. A task that is in both splits is refused. */
export async function writeExportedTasks(
  folder: EnvironmentFolder,
  exported: ExportedTasks | undefined,
  bundleDir: string,
): Promise<TaskSummary> {
  const splits: TaskSummary['splits'] = {};
  if (!exported) return { splits, warnings: folder.warnings };
  const { dir, declaration: tasks, hasReaders, shownColumns } = exported;
  const oddities = new Oddities();
  const overlap = new SplitOverlap(tasks, exported.naming);
  const columns = new UnservedColumns(tasks, { meant: shownColumns, hasReaders });
  const groups = tasks.group_by === undefined ? undefined : new GroupCheck(tasks.group_by, tasks);
  const images: Record<Split, TaskImages[]> = { train: [], eval: [] };
  const forms = await answerFormsBySplit(dir, tasks);

  for (const split of SPLITS) {
    const file = tasks[split];
    if (!file) continue;
    const composed =
      split === 'eval' && isComposed(tasks) ? await open(join(bundleDir, COMPOSED_EVAL_FILE), 'w') : null;
    await pipeline(
      async function* () {
        for await (const read of readTasks(join(dir, file), file, tasks, oddities.note, forms[split])) {
          const isNew = overlap.add(split, read);
          const place = exported.naming?.placeOf(split, read.line) ?? read.place;
          if (!isNew) oddities.note('an earlier task of the split is repeated, and both are kept', place);
          oddities.inspect(read, exported);
          columns.inspect(read);
          if (exported.imagesOf) images[split].push(exported.imagesOf(read.task, split));
          splits[split] = (splits[split] ?? 0) + 1;
          const json = stringifyJsonAsWritten(read.task);
          const ofGroup = groups?.inspect(split, read, json, place);
          if (ofGroup) oddities.note(ofGroup, place);
          if (composed)
            appendFileSync(composed.fd, `${stringifyJsonAsWritten({ task: read.task, question: read.question })}\n`);
          yield `${json}\n`;
        }
      },
      createWriteStream(join(bundleDir, bundleTaskFile(split)), { highWaterMark: 2 ** 18 }),
    ).finally(() => composed?.close());
  }
  const ofGroups = groups?.judge() ?? [];
  const unserved = columns.warnings();
  const nearCopies = await overlap.judge(exported.areRowsEditable);
  const warnings = [
    folder.warnings,
    exported.warnings ?? [],
    oddities.warnings(),
    ofGroups,
    unserved,
    nearCopies,
  ].flat();
  return {
    splits,
    warnings,
    unserved: unserved.length > 0 ? unserved : undefined,
    images: exported.imagesOf && { train: allOf(images.train), eval: allOf(images.eval) },
  };
}

function allOf(images: TaskImages[]): TaskImages {
  return {
    names: [...new Set(images.flatMap(({ names }) => names))],
    isBuilt: images.some(({ isBuilt }) => isBuilt),
    usesDefault: images.some(({ usesDefault }) => usesDefault),
  };
}

/** A small split may not show how its positions count. If a form fits both splits, both are taken to be in it. */
export async function answerFormsBySplit(
  dir: string,
  tasks: TaskDeclaration,
): Promise<Partial<Record<Split, AnswerForm[]>>> {
  const formsIn = async (file?: string) => (file ? answerFormsOf(join(dir, file), file, tasks) : undefined);
  const [train, held] = [await formsIn(tasks.train), await formsIn(tasks.eval)];
  const shared = train?.filter((form) => held?.includes(form)) ?? [];
  return shared.length > 0 ? { train: shared, eval: shared } : { train, eval: held };
}
