// Works out a manifest for some task files, and tries it as a push would.
import { mkdir, symlink, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, join, resolve } from 'node:path';
import type { TaskPreview } from '../../../contract/api/registry.ts';
import { TrainplaneError } from '../../../contract/errors.ts';
import { MANIFEST_FILE, type TaskDeclaration } from '../../../contract/manifest.ts';
import { SPLITS, type Split } from '../../../contract/operation.ts';
import type { Task } from '../../../contract/task.ts';
import { bundleTaskFile } from '../../../environments/bundle.ts';
import type { Answered } from '../../../environments/comparisons/fit.ts';
import { readEnvironmentFolder } from '../../../environments/package/read-folder.ts';
import { answerFormsBySplit, type TaskSummary, writeTaskFiles } from '../../../environments/package/task-files.ts';
import { withTemporaryFolder } from '../../../files/trees.ts';
import { type Guess, guessDeclaration } from '../../../tasks/hints/declaration.ts';
import { UnservedColumns } from '../../../tasks/hints/unserved.ts';
import { readTasks } from '../../../tasks/read-tasks.ts';
import { TaskSet } from '../../../tasks/task-set.ts';
import { codeTasksIn } from './code-tasks.ts';
import { manifestText } from './manifest-text.ts';
import { scoringFor } from './scoring.ts';

const GROUP_NAMES = /^(subject|category|level|topic|difficulty)$/i;

export type TaskFiles = Partial<Record<Split, string>>;

export interface Draft extends TaskSummary {
  files: TaskFiles;
  tasks: TaskDeclaration;
  verifier: string;
  preview: TaskPreview;
  /** A column that looks fit for `group_by`. That is left to the user, since whoever sees a run sees its groups. */
  groupColumn?: string;
}

/** A refusal ends with as much of the manifest as could be worked out. */
export async function draftFor(name: string, files: TaskFiles, encoding?: string): Promise<Draft> {
  const first = files.train ?? files.eval ?? '';
  const guess = await guessDeclaration(first, basename(first), { encoding });
  const tasks: TaskDeclaration = {
    train: files.train && basename(files.train),
    eval: files.eval && basename(files.eval),
    ...guess.declared,
  };
  try {
    return await withTemporaryFolder(tmpdir(), async (dir) => {
      const folder = join(dir, 'folder');
      await mkdir(folder);
      for (const file of Object.values(files)) await symlink(resolve(file), join(folder, basename(file)));
      const { verifier, tasks: completed, doubts } = await complete(folder, tasks, guess);
      await writeFile(join(folder, MANIFEST_FILE), manifestText(name, completed, verifier));
      const summary = await writeTaskFiles(await readEnvironmentFolder(folder), dir);
      const split = files.train ? 'train' : 'eval';
      const preview = { split, ...new TaskSet(join(dir, bundleTaskFile(split))).at(0).visible } as const;
      const groupColumn = guess.columns.find((column) => GROUP_NAMES.test(column) && column !== guess.answerColumn);
      const warnings = [...summary.warnings, ...doubts];
      return { ...summary, warnings, files, tasks: completed, verifier, preview, groupColumn };
    });
  } catch (error) {
    if (!(error instanceof TrainplaneError)) throw error;
    const start = manifestText(name, tasks).trimEnd().replace(/^/gm, '  ');
    throw new TrainplaneError(
      error.code,
      `${error.message.trimEnd()}\nTo go on by hand, start from this ${MANIFEST_FILE}:\n${start}\nNothing was written.`,
    );
  }
}

/** Adds what only all the tasks can show. */
async function complete(folder: string, tasks: TaskDeclaration, guess: Guess) {
  const answered: Answered[] = [];
  let first: Task | undefined;
  const unserved = new UnservedColumns(tasks);
  const forms = await answerFormsBySplit(folder, tasks);
  for (const split of SPLITS) {
    const file = tasks[split];
    if (!file) continue;
    for await (const read of readTasks(join(folder, file), file, tasks, undefined, forms[split])) {
      answered.push({ answer: read.task.answer, solution: read.task.solution });
      first ??= read.task;
      unserved.inspect(read);
    }
  }
  const file = tasks.train ?? tasks.eval ?? '';
  const hidden = unserved.columns.length > 0 ? unserved.columns : undefined;
  const code = first && codeTasksIn(first, guess, file);
  if (code) {
    const fields = { ...tasks.fields, ...code.fields };
    return { verifier: code.entry, tasks: { ...tasks, fields, system: code.system, hidden }, doubts: [] };
  }
  const { entry, system, trustsSolutions, doubts } = scoringFor(answered, guess, file);
  const answer = guess.answerColumn;
  const fields = trustsSolutions || !answer ? tasks.fields : { ...tasks.fields, answer, solution: answer };
  return { verifier: entry, tasks: { ...tasks, fields, system, hidden }, doubts };
}
