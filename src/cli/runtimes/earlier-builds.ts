import { readdir, rename } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { removeTree } from '../../files/trees.ts';
import { commandLineOf, hasVariable, listProcesses } from '../../isolation/process-table.ts';
import { note, warn } from '../output/result.ts';
import { withProgress } from './step.ts';

const EARLIER = '.earlier-';

/** A confined job has the earlier build mounted, and so goes on reading it under its new name. */
export async function replaceBuild(dir: string, next: string): Promise<void> {
  await rename(dir, `${dir}${EARLIER}${Date.now()}`);
  await rename(next, dir);
}

export function warnOfRebuild(): void {
  warn([
    'This replaces the runtime. A running job that is not confined, or is on another node, may fail or import from ' +
      'both builds. A queued run that has added packages may fail as it starts. If any uses this runtime, press Ctrl-C and rebuild later.',
  ]);
}

/** They stay while a job on this machine may be using them. `runsDir` is on the command line of each job's runner. */
export async function removeEarlierBuilds(dir: string, runsDir: string): Promise<void> {
  const names = (await readdir(dirname(dir))).filter((name) => name.startsWith(basename(dir) + EARLIER));
  const earlier = names.map((name) => join(dirname(dir), name));
  if (earlier.length === 0) return;
  // The first process is out of sight where there is no /proc, or where that hides other users' processes.
  if (commandLineOf(1) === undefined)
    return note(`Running jobs cannot be seen from here. Once none uses the runtime, delete ${earlier.join(' and ')}.`);
  // Another user's variables cannot be read, so any job counts.
  const mayUseIt = (pid: number) =>
    hasVariable(pid, `VIRTUAL_ENV=${dir}\0`) || commandLineOf(pid)?.includes(`\0${runsDir}/`);
  if (listProcesses().some(({ pid }) => mayUseIt(pid)))
    return note('A job may be using the earlier build, so it stays. Run this command again later to remove it.');
  for (const build of earlier) await withProgress('Removing the earlier build', () => removeTree(build));
}
