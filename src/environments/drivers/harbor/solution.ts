import { isUtf8 } from 'node:buffer';
import { posix } from 'node:path';
import { MIB } from '../../../contract/limits.ts';
import { shellWord } from '../../../text/shell.ts';
import type { TaskFile, TaskFolder } from './task-folder.ts';

export const SOLUTION_FOLDER = '/solution';
/** The solution's files are written into the task's row. */
export const MAX_SOLUTION_BYTES = 4 * MIB;

/** A script with no "#!" line is run by bash, as in Harbor. */
export function solveCommand(env: Record<string, string>): string {
  const script = `${SOLUTION_FOLDER}/solve.sh`;
  const variables = Object.entries({ DEBIAN_FRONTEND: 'noninteractive', ...env });
  return `chmod +x ${script}; ${variables.map(([name, value]) => `${name}=${shellWord(value)}`).join(' ')} ${script}`;
}

/** The tool calls with which a policy would put the solution in place and run it, as `stepsOfSolution` reads them. */
export function solutionSteps(folder: TaskFolder, files: TaskFile[], solve: string): object {
  const bash = (command: string) => ({ tool_name: 'bash', arguments: { command } });
  const write = (path: string, content: string) => ({ tool_name: 'write_file', arguments: { path, content } });
  const calls = files.flatMap(({ path, isExecutable }) => {
    const [target, bytes] = [posix.join(SOLUTION_FOLDER, path), folder.bytes(`solution/${path}`)];
    const [file, encoded] = [shellWord(target), shellWord(`${target}.base64`)];
    const written = isUtf8(bytes)
      ? [write(target, bytes.toString())]
      : [write(`${target}.base64`, bytes.toString('base64')), bash(`base64 -d ${encoded} >${file}; rm ${encoded}`)];
    return isExecutable && path !== 'solve.sh' ? [...written, bash(`chmod +x ${file}`)] : written;
  });
  return { calls: [...calls, bash(solve)], text: 'Done.' };
}
