import { execFile } from 'node:child_process';
import { dirname } from 'node:path';
import { findProgram } from '../../files/paths.ts';
import { SYSTEM_PATH } from '../../isolation/process-tree.ts';
import { EngineAway } from '../executor.ts';
import type { SlurmSettings } from './settings.ts';

const TIMEOUT_MS = 30_000;
const NO_ANSWER = /unable to contact|timed out|connect failure|try again|temporarily|standby mode/i;

/** Runs one of Slurm's commands, and gives what it printed. It throws with Slurm's own words. */
export function slurm(settings: SlurmSettings, command: string, args: string[], input = ''): Promise<string> {
  const program = findProgram(command, settings.bin ?? `${process.env.PATH}:${SYSTEM_PATH}`);
  if (!program) {
    const problem = `Slurm's ${command} is not installed on the server's machine`;
    return Promise.reject(new EngineAway(`${problem}. Install it, or set executors.slurm.bin.`));
  }
  // sbatch hands its whole environment to the job, so it gets none of the server's.
  const env = { PATH: `${dirname(program)}:${SYSTEM_PATH}`, SLURM_CONF: settings.conf ?? process.env.SLURM_CONF };
  return new Promise((resolve, reject) => {
    const options = { env, cwd: '/', timeout: TIMEOUT_MS, maxBuffer: 2 ** 26 };
    const child = execFile(program, args, options, (error, stdout, stderr) => {
      if (!error) return resolve(stdout);
      const words =
        stderr
          .replace(/^\w+: (error|fatal): /gm, '')
          .trim()
          .replace(/\.?\n/g, '; ') || 'no answer';
      const isAway = error.killed || NO_ANSWER.test(words);
      reject(isAway ? new EngineAway(`Slurm does not answer (${words}).`) : new Error(`${command}: ${words}`));
    });
    child.stdin?.on('error', () => {}).end(input);
  });
}
