import { existsSync } from 'node:fs';
import { basename, dirname, join, posix, resolve } from 'node:path';
import { TrainplaneError } from '../../../contract/errors.ts';
import { SPLITS } from '../../../contract/operation.ts';
import type { Imported } from '../../driver.ts';
import { readTask } from './read-task.ts';
import { CONFIG_FILE, taskFoldersIn } from './task-list.ts';
import { Unsupported } from './unsupported.ts';

const ALL_HELD_OUT =
  'Harbor has no splits, so every task is held out. To train, move some to tasks/train and add "train: tasks/train".';

/** Takes one task, a folder of tasks, or a folder that has such folders named `train` and `eval`. */
export function importTasks(given: string): Imported {
  const from = resolve(given);
  const name = basename(from);
  const isTask = (path: string) => existsSync(join(from, path, CONFIG_FILE));
  const tasksIn = (folder: string) => taskFoldersIn(from, folder).filter(isTask);
  const splits = isTask('.') ? [] : SPLITS.filter((split) => !isTask(split) && tasksIn(split).length > 0);
  const [root, tasks] = isTask('.') ? [dirname(from), [name]] : [from, (splits[0] ? splits : ['.']).flatMap(tasksIn)];
  if (tasks.length === 0) {
    const advice = 'Download the tasks first, and give the folder that holds their folders.';
    throw new TrainplaneError('invalid_input', `${given} has no ${CONFIG_FILE}, nor folders that have one. ${advice}`);
  }
  const target = splits[0] ? 'tasks' : 'tasks/eval';
  const refused = tasks.flatMap((path) => {
    const reasons = reasonsAgainst(root, path);
    return reasons ? [{ path: posix.join(target, path), reasons }] : [];
  });
  const notes = refused.map(({ path, reasons }) => `${path} is excluded: ${reasons}.`);
  if (refused.length === tasks.length)
    throw new TrainplaneError('invalid_input', [`No task of ${given} can run here.`, ...notes].join('\n'));
  return {
    name,
    source: {
      ...Object.fromEntries((splits[0] ? splits : ['eval']).map((split) => [split, `tasks/${split}`])),
      ...(refused.length > 0 && { exclude: refused.map(({ path }) => path) }),
    },
    copy: { from, to: isTask('.') ? posix.join(target, name) : target },
    notes: splits[0] ? notes : [ALL_HELD_OUT, ...notes],
  };
}

function reasonsAgainst(root: string, path: string): string | undefined {
  try {
    readTask(root, path, { source: { kind: 'harbor' } });
    return undefined;
  } catch (error) {
    if (error instanceof Unsupported) return error.message;
    throw error;
  }
}
