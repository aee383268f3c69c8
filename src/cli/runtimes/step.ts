import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { TrainplaneError } from '../../contract/errors.ts';
import { formatDuration } from '../../text/duration.ts';
import { note } from '../output/result.ts';

const PROGRESS_INTERVAL_MS = 10_000;

export const INSTALL_ADVICE = 'Its message is above. Behind a proxy with its own certificates, set UV_SYSTEM_CERTS=1.';

export interface Step {
  /** Such as "Fetching uv". */
  title: string;
  command: string[];
  /** `bars` is for a program that draws its own progress on a terminal. `kept` returns the output, and shows none. */
  output?: 'bars' | 'kept';
}

/** Runs one step of an installation. */
export function runStep({ title, command, output }: Step): Promise<{ ok: boolean; output: string }> {
  const run = async () => {
    const [program = '', ...args] = command;
    const stream = output === 'kept' ? 'pipe' : 2;
    const child = spawn(program, args, { stdio: ['ignore', stream, stream] });
    const kept = [child.stdout, child.stderr].map((one) => (one ? text(one) : ''));
    const [[code], ...texts] = await Promise.all([once(child, 'close'), ...kept]);
    return { ok: code === 0, output: texts.join('') };
  };
  return withProgress(title, run, output === 'bars' && process.stderr.isTTY);
}

export async function requireStep(advice: string, step: Step): Promise<void> {
  const { ok } = await runStep(step);
  if (!ok) throw new TrainplaneError('failed', `${step.title} failed, so nothing was installed. ${advice}`);
}

/** Jobs get a runtime read-only, and would otherwise compile every module at every start. Some files never compile. */
export async function compileModules(runtimeDir: string, folder: string): Promise<void> {
  await runStep({
    title: 'Compiling the modules',
    command: [join(runtimeDir, 'bin', 'python'), '-W', 'ignore', '-m', 'compileall', '-qq', '-j0', folder],
  });
}

/** Says what starts, and then at intervals that it goes on, unless the work shows that by itself. */
export async function withProgress<Result>(title: string, work: () => Promise<Result>, showsOwn = false) {
  note(`${title}.`);
  const startedAt = Date.now();
  const report = () => note(`${title}: ${formatDuration((Date.now() - startedAt) / 1000)} so far.`);
  const timer = showsOwn ? undefined : setInterval(report, PROGRESS_INTERVAL_MS);
  try {
    return await work();
  } finally {
    clearInterval(timer);
  }
}
