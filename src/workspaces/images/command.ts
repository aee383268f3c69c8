import { spawn } from 'node:child_process';
import { stripVTControlCharacters } from 'node:util';
import { withDescendants } from '../../isolation/members.ts';
import { signalProcess } from '../../isolation/process-table.ts';

const KEPT_CHARACTERS = 1_000_000;
const SHOWN_LINES = 25;
const SHOWN_CHARACTERS = 4000;
const GRACE_MS = 10_000;

/** The message is the end of what the command printed. */
export class CommandFailure extends Error {
  readonly timedOut: boolean;

  constructor(output: string, timedOut: boolean) {
    const lines = stripVTControlCharacters(output)
      .trim()
      .split(/[\r\n]+/);
    super(lines.slice(-SHOWN_LINES).join('\n').slice(-SHOWN_CHARACTERS));
    this.timedOut = timedOut;
  }
}

/** Runs a builder with this process's variables, such as `DOCKER_HOST`, and gives its standard output. */
export function runBuilder(program: string, args: string[], timeoutS: number): Promise<string> {
  const child = spawn(program, args, { stdio: ['ignore', 'pipe', 'pipe'] });
  let [stdout, output, timedOut] = ['', '', false];
  // A build can print without end, so only the last part is kept.
  const append = (kept: string, text: string) => (kept + text).slice(-KEPT_CHARACTERS);
  child.stdout.setEncoding('utf8').on('data', (text) => {
    stdout = append(stdout, text);
  });
  for (const stream of [child.stdout, child.stderr.setEncoding('utf8')]) {
    stream.on('data', (text) => {
      output = append(output, text);
    });
  }
  let timer = setTimeout(() => {
    timedOut = true;
    // Podman and Buildah would leave the step running. Once it is gone they clean up, and Docker's daemon does both.
    const [, ...steps] = withDescendants(({ pid }) => pid === child.pid);
    for (const step of steps) signalProcess(step, 'SIGKILL');
    child.kill('SIGTERM');
    timer = setTimeout(() => {
      child.kill('SIGKILL');
      child.stdout.destroy();
      child.stderr.destroy();
    }, GRACE_MS);
  }, timeoutS * 1000);
  return new Promise<string>((resolve, reject) => {
    child.on('error', (error) => reject(new CommandFailure(error.message, false)));
    child.on('close', (code) =>
      code === 0 && !timedOut ? resolve(stdout.trim()) : reject(new CommandFailure(output, timedOut)),
    );
  }).finally(() => clearTimeout(timer));
}
