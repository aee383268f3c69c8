import { fork } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { type ErrorCode, TrainplaneError } from '../../contract/errors.ts';
import { homeLayout } from '../../installation/home.ts';
import { programPath } from '../../installation/installation.ts';
import { formatBytes } from '../../text/sizes.ts';
import { count } from '../output/layout.ts';
import { type CommandResult, warn } from '../output/result.ts';

interface Summary {
  file: string;
  rows: number;
  files: number;
  storage_root: string;
}

export async function backUp(
  file = `trainplane-${new Date().toISOString().replace(/[-:]|\..*/g, '')}.tar.gz`,
): Promise<CommandResult> {
  if (existsSync(file)) throw new TrainplaneError('already_exists', `${file} exists. Name another file.`);
  const summary = await runProgram<Summary>('backup', resolve(file));
  warn(["it holds the eval tasks, and users' secrets with their key. Keep it as you would the server."]);
  const text = `Wrote ${contentOf(summary)} to ${summary.file}.\nOutputs and volumes are not in it: copy ${summary.storage_root} too.`;
  return { json: summary, text };
}

export async function restore(file: string): Promise<CommandResult> {
  if (!existsSync(file))
    throw new TrainplaneError('not_found', `There is no file ${file}. Name one that "tp server backup" wrote.`);
  const summary = await runProgram<Summary>('restore', resolve(file));
  const settings = `${homeLayout().settings}.restored`;
  const lines = [
    `Restored ${contentOf(summary)}. Outputs and volumes are looked for in ${summary.storage_root}.`,
    ...(existsSync(settings) ? [`The backup's settings are in ${settings}, and not in force.`] : []),
  ];
  if (existsSync(settings) && readFileSync(settings, 'utf8').includes('database_url'))
    warn([`${settings} names the database that was backed up. Change or remove its database_url before you use it.`]);
  return { json: summary, text: lines.join('\n') };
}

export async function compact(): Promise<CommandResult> {
  const summary = await runProgram<{ file: string; bytes_before: number; bytes_after: number }>('compact');
  const [before, after] = [formatBytes(summary.bytes_before), formatBytes(summary.bytes_after)];
  return { json: summary, text: `Compacted ${summary.file} from ${before} to ${after}.` };
}

function runProgram<Result>(verb: 'backup' | 'restore' | 'compact', file = ''): Promise<Result> {
  const child = fork(programPath('backup'), [verb, file], { stdio: ['ignore', 'ignore', 'inherit', 'ipc'] });
  return new Promise((succeed, fail) => {
    child.once('message', ({ summary, error }: { summary: Result; error?: { code: ErrorCode; message: string } }) =>
      error ? fail(new TrainplaneError(error.code, error.message)) : succeed(summary),
    );
    child
      .once('error', fail)
      .once('close', () =>
        fail(new TrainplaneError('failed', `"tp server ${verb}" was cut short, and changed nothing.`)),
      );
  });
}

function contentOf({ rows, files }: Summary): string {
  return `${count(rows, 'row')} and ${count(files, 'file')}`;
}
