import { type ExecFileException, execFile } from 'node:child_process';
import { TrainplaneError } from '../contract/errors.ts';

const TIMEOUT_S = 20;

/** A Python that exists, and gave no answer. A slow one may answer the next time. */
export class PythonFailure extends TrainplaneError {
  readonly isSlow: boolean;

  constructor(message: string, isSlow: boolean) {
    super('runtime_unavailable', message);
    this.isSlow = isSlow;
  }
}

/** Gives what a short Python program prints, or throws a `PythonFailure`. */
export function askPython(program: string, args: string[]): Promise<string> {
  return new Promise((resolve, reject) => {
    const child = execFile(program, args, (error, stdout, stderr) => {
      clearTimeout(timer);
      if (error) reject(brokenPython(program, stderr.trim().split('\n').at(-1)?.slice(0, 300) || howItEnded(error)));
      else resolve(stdout);
    });
    // This does not wait for the process to end, since one that is stuck on a network file system may never do so.
    const timer = setTimeout(() => {
      child.kill('SIGKILL');
      for (const stream of child.stdio) stream?.destroy();
      child.unref();
      reject(slowPython(program));
    }, TIMEOUT_S * 1000);
  });
}

export function brokenPython(program: string, cause: string): PythonFailure {
  return new PythonFailure(`${program} does not run (${cause}). Repair it, or use another Python.`, false);
}

function slowPython(program: string): PythonFailure {
  const advice = 'Try again. If it stays slow, check the load on its machine and the file system that it is on.';
  return new PythonFailure(`${program} did not start within ${TIMEOUT_S} s. ${advice}`, true);
}

function howItEnded({ code, signal }: ExecFileException): string {
  if (signal) return `it was killed by ${signal}`;
  return typeof code === 'number' ? `it exited with code ${code}` : String(code);
}
