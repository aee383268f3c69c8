import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { onLines } from '../files/lines.ts';
import { SYSTEM_PATH } from '../isolation/process-tree.ts';
import type { RunPlan, RunReport } from './run-plan.ts';

const KEPT_DIAGNOSTICS = 1000;

/** One confined Python process, which runs one plan at a time. See python/tuneplane/_sandbox. */
export class ForkServer {
  /** Resolves once its processes are gone. */
  readonly ended: Promise<void>;
  readonly #child: ChildProcessWithoutNullStreams;
  #pending?: { resolve(line: string): void; reject(error: Error): void };
  #diagnostics = '';

  constructor([program = '', ...args]: string[]) {
    // Detached, so that Ctrl-C at a terminal is its owner's to handle. bubblewrap still ends it with its owner.
    this.#child = spawn(program, args, { cwd: '/', env: { PATH: SYSTEM_PATH }, detached: true });
    this.#child.on('error', (error) => this.#note(error.message));
    // A write fails only when the process has gone, which "close" reports.
    this.#child.stdin.on('error', () => {});
    this.#child.stderr.setEncoding('utf8').on('data', (text: string) => this.#note(text));
    onLines(this.#child.stdout, (line) => this.#pending?.resolve(line));
    this.ended = new Promise((resolve) => {
      this.#child.on('close', (code, signal) => {
        const reason = this.#diagnostics.trim().replaceAll('\n', '; ') || (signal ?? `exit ${code}`);
        this.#pending?.reject(new Error(`its fork server ended (${reason})`));
        resolve();
      });
    });
  }

  async run(plan: RunPlan, timeoutMs: number): Promise<RunReport> {
    const timer = setTimeout(() => {
      this.#pending?.reject(new Error('its fork server stopped answering'));
      void this.kill();
    }, timeoutMs);
    try {
      const line = await new Promise<string>((resolve, reject) => {
        this.#pending = { resolve, reject };
        this.#child.stdin.write(`${JSON.stringify(plan)}\n`);
      });
      return JSON.parse(line);
    } finally {
      clearTimeout(timer);
      this.#pending = undefined;
    }
  }

  kill(): Promise<void> {
    this.#child.kill('SIGKILL');
    // A bubblewrap that is still starting is not yet tied to its parent. What it starts leaves at the end of input.
    this.#child.stdin.destroy();
    return this.ended;
  }

  #note(text: string): void {
    this.#diagnostics = (this.#diagnostics + text).slice(-KEPT_DIAGNOSTICS);
  }
}
