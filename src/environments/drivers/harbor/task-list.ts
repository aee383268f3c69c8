import { existsSync, readdirSync } from 'node:fs';
import { join, posix } from 'node:path';
import { TrainplaneError } from '../../../contract/errors.ts';
import { MANIFEST_FILE } from '../../../contract/manifest.ts';
import { SPLITS } from '../../../contract/operation.ts';
import { isLitter } from '../../../files/list-files.ts';
import { nearestSpelling } from '../../../text/spelling.ts';
import type { HarborSource } from './declaration.ts';
import { statOf } from './task-folder.ts';

export const CONFIG_FILE = 'task.toml';

/** The folders in `folder`, each of which should be a task. Their paths start at `root`. */
export function taskFoldersIn(root: string, folder: string | undefined): string[] {
  if (!folder || !statOf(join(root, folder))?.isDirectory()) return [];
  return readdirSync(join(root, folder))
    .filter((name) => !name.startsWith('.') && !isLitter(name) && statOf(join(root, folder, name))?.isDirectory())
    .sort()
    .map((name) => posix.join(folder, name));
}

/** The paths of the tasks that `exclude` names. A bare name stands for a task of that name in either split. */
export function excludedFolders(root: string, source: HarborSource): string[] {
  const tasks = SPLITS.flatMap((split) => taskFoldersIn(root, source[split]));
  const paths = (source.exclude ?? []).flatMap((entry) => {
    const named = tasks.filter((path) => path === entry || posix.basename(path) === entry);
    const refuse = (problem: string) =>
      new TrainplaneError('invalid_input', `${MANIFEST_FILE}: source.exclude: ${problem}`);
    const nearest = named[0] ?? nearestSpelling(entry, [...tasks, ...tasks.map((path) => posix.basename(path))]);
    if (named.length === 0)
      throw refuse(`there is no task "${entry}". ${nearest ? `Did you mean "${nearest}"?` : 'Correct or remove it.'}`);
    const stray = named.find((path) => !existsSync(join(root, path, CONFIG_FILE)));
    if (stray) throw refuse(`${stray} has no ${CONFIG_FILE}, and so is no task. Move it out of its split's folder.`);
    return named;
  });
  return [...new Set(paths)];
}
