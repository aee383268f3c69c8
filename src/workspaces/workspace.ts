import { posix } from 'node:path';
import { buffer } from 'node:stream/consumers';
import pLimit from 'p-limit';
import { create } from 'tar';
import { MIB } from '../contract/limits.ts';
import { shellQuote } from '../text/shell.ts';
import { formatBytes } from '../text/sizes.ts';
import { Clip } from './clip.ts';
import { type Call, Control } from './control.ts';
import { ContainerStopped, type StopCause, WorkspaceError, WorkspaceOutage } from './errors.ts';
import type { Container } from './provider.ts';
import { type Outcome, Shell } from './shell.ts';

const RUN_OUTPUT_BYTES = 4 * MIB;
const KILLED = 128 + 9;
const TRANSFER_MS = 60_000;
/** It is in memory, and so can be written when the disk is full. */
const STREAMS = '/dev/shm/.run';

/** An interactive bash says this whenever a signal has ended a command, even in `yes | head`. */
const NO_TERMINAL = /bash: \[\d+: \d+ \(\d+\)\] tcsetattr: .*\n/g;

export interface ShellResult extends Outcome {
  output: string;
  /** Why every process of the workspace was ended, during this command or since the last. */
  restartedFor?: StopCause;
  /** Nothing can run in the workspace any more. */
  isRuined?: boolean;
}

export interface RunOptions {
  timeoutMs: number;
  stdin?: string;
  env?: Record<string, string>;
  cwd?: string;
}

export interface RunResult {
  /** Null if it was stopped. */
  exitCode: number | null;
  timedOut: boolean;
  stdout: string;
  stderr: string;
  /** It went over a limit, or ended the container's first process. Its output is then lost. */
  stoppedBy?: StopCause;
}

class Ruined extends ContainerStopped {}

/**
 * What can be done in a container. Calls take turns. The container is started at the first, and again whenever it has
 * stopped. A failure of ours throws `WorkspaceOutage`. Paths are relative to `workdir`.
 */
export class Workspace {
  readonly workdir: string;
  readonly #container: Container;
  readonly #env: Record<string, string>;
  readonly #inTurn = pLimit(1);
  #control: Control | undefined;
  #shell: Shell | undefined;
  #cwd: string;
  #untoldStop: StopCause | undefined;
  #hasRunCode = false;
  #isRuined = false;

  /** `env` is added to the image's variables. */
  constructor(container: Container, workdir: string, env: Record<string, string> = {}) {
    this.#container = container;
    this.workdir = workdir;
    this.#cwd = workdir;
    this.#env = env;
  }

  /** Where the shell now is. */
  get cwd(): string {
    return this.#cwd;
  }

  /** Starts it now, so that the wait is not taken for a command's. If it cannot start, the next call says so. */
  async start(): Promise<void> {
    await this.#use(async () => {}).catch((error) =>
      error instanceof ContainerStopped ? undefined : Promise.reject(error),
    );
  }

  /** Runs a command in the lasting shell. */
  async bash(command: string, timeoutMs: number, maxBytes = 16_000): Promise<ShellResult> {
    const output = new Clip(maxBytes);
    const outcome = await this.#use(async (control) => {
      this.#hasRunCode = true;
      this.#shell ??= new Shell(control, this.#cwd);
      const shell = this.#shell;
      return shell.run(command, timeoutMs, output).finally(() => {
        this.#cwd = shell.cwd;
      });
    }).catch((error) => {
      if (!(error instanceof ContainerStopped)) throw error;
      return { exitCode: null, isShellGone: true, isRuined: error instanceof Ruined };
    });
    const restartedFor = this.#untoldStop;
    this.#untoldStop = undefined;
    return { ...outcome, output: output.buffer().toString().replace(NO_TERMINAL, ''), restartedFor };
  }

  /** Runs a command in a shell of its own. What it starts in the background lives on, unless it runs out of time. */
  run(command: string, { timeoutMs, stdin = '', env = {}, cwd = '.' }: RunOptions): Promise<RunResult> {
    const enter = `cd -- ${shellQuote(posix.resolve(this.workdir, cwd))} || exit 126; ${exportsOf(env)}`;
    const files = `<${STREAMS}.in >${STREAMS}.out 2>${STREAMS}.err 8>&- 9>&-`;
    // The status comes from the agent's own `wait`. A pipe or a file would be open to the code that is being tested.
    const script = `set -m; (${enter}; exec bash -c ${shellQuote(command)}) ${files} & job=$!; set +m
      { read -t ${Math.max(timeoutMs, 1) / 1000} <> <(:); printf late; kill -KILL -$job; } 8>&- 9>&- & timer=$!
      wait $job; status=$?; kill -KILL $timer; wait $timer; (exit $status)`;
    return this.#use(async (control): Promise<RunResult> => {
      await control.call(`rm -f ${STREAMS}.*; cat >${STREAMS}.in`, {
        input: Buffer.from(stdin),
        timeoutMs: TRANSFER_MS,
      });
      this.#hasRunCode = true;
      const { status, output } = await control.call(script, { timeoutMs });
      const timedOut = status === KILLED && output.includes('late');
      const ask = async (question: string) => (await control.call(question)).output.toString();
      if (status === KILLED && !timedOut && (await control.agent.hasMachineRunOut?.(ask)))
        throw new WorkspaceOutage('the machine ran out of memory');
      const printed = async (name: string) =>
        (await control.call(`cat ${STREAMS}.${name}`, { maxBytes: RUN_OUTPUT_BYTES })).output.toString();
      return {
        exitCode: timedOut ? null : status,
        timedOut,
        stdout: await printed('out'),
        stderr: await printed('err'),
      };
    }).catch((error) => {
      if (!(error instanceof ContainerStopped)) throw error;
      return { exitCode: null, timedOut: false, stdout: '', stderr: '', stoppedBy: error.reason };
    });
  }

  async read(path: string, maxBytes: number): Promise<Buffer> {
    const file = shellQuote(posix.resolve(this.workdir, path));
    const script = `if [ -f ${file} ]; then head -c ${maxBytes + 1} ${file} 2>&1
      elif [ -e ${file} ]; then echo 'It is not a plain file.'; false; else echo 'There is no such file.'; false; fi`;
    const content = await this.#transfer(`${path} cannot be read.`, script, { maxBytes: Math.max(maxBytes + 1, 4096) });
    if (content.length > maxBytes) throw new WorkspaceError(`${path} has over ${formatBytes(maxBytes)}.`);
    return content;
  }

  /** Folders are made as needed. */
  async write(path: string, content: string | Uint8Array): Promise<void> {
    const file = posix.resolve(this.workdir, path);
    const script = `if [ -e ${shellQuote(file)} ] && [ ! -f ${shellQuote(file)} ]; then echo 'It is not a plain file.'; false
      else { mkdir -p ${shellQuote(posix.dirname(file))} && cat >${shellQuote(file)}; } 2>&1; fi`;
    this.#hasRunCode = true;
    await this.#transfer(`${path} cannot be written.`, script, { input: Buffer.from(content) });
  }

  /** Copies the content of one of this machine's folders. */
  async copyIn(folder: string, target: string): Promise<void> {
    const input = await buffer(create({ cwd: folder, portable: true }, ['.']));
    const into = shellQuote(posix.resolve(this.workdir, target));
    await this.#transfer(`${target} cannot be filled.`, `{ mkdir -p ${into} && tar -xf - -C ${into}; } 2>&1`, {
      input,
    });
  }

  /** Ends every process, if any has been started. A call that is under way then gives its answer. */
  halt(): void {
    this.#control?.agent.kill();
  }

  async #transfer(failure: string, script: string, call: Call): Promise<Buffer> {
    if (script.includes('\0')) throw new WorkspaceError(`${failure} A path cannot have a NUL in it.`);
    const { status, output } = await this.#use((control) =>
      control.call(script, { ...call, timeoutMs: TRANSFER_MS }),
    ).catch((error) => {
      if (!(error instanceof ContainerStopped)) throw error;
      throw new WorkspaceError(`${failure} The workspace stopped (${error.reason}).`);
    });
    if (status === 0) return output;
    const reason = output.toString('utf8', 0, 4096).replace(/^bash: line \d+: /, '');
    throw new WorkspaceError(`${failure} ${reason}`.trim());
  }

  #use<Result>(work: (control: Control) => Promise<Result>): Promise<Result> {
    return this.#inTurn(async () => {
      this.#forgetIfStopped();
      const control = this.#control ?? (await this.#start());
      control.agent.setBusy?.(true);
      try {
        return await work(control);
      } finally {
        control.agent.setBusy?.(false);
        this.#forgetIfStopped();
      }
    });
  }

  #forgetIfStopped(): void {
    const failure = this.#control?.failure;
    if (!failure) return;
    if (!(failure instanceof ContainerStopped)) throw failure;
    if (failure.reason === 'exit' && !this.#hasRunCode)
      throw new WorkspaceOutage('it ended before anything had run in it');
    [this.#untoldStop, this.#control, this.#shell] = [failure.reason, undefined, undefined];
  }

  async #start(): Promise<Control> {
    const agent = this.#isRuined ? undefined : await this.#container.start();
    this.#isRuined = !agent;
    if (!agent) throw new Ruined(this.#untoldStop ?? 'exit');
    this.#control = new Control(agent);
    agent.stdin.write(`cd -- ${shellQuote(this.workdir)}; ${exportsOf(this.#env)}\n`);
    return this.#control;
  }
}

function exportsOf(env: Record<string, string>): string {
  const assignments = Object.entries(env).map(([name, value]) => shellQuote(`${name}=${value}`));
  return assignments.length > 0 ? `export ${assignments.join(' ')}` : ':';
}
