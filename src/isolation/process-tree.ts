import { type ChildProcess, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { chownSync, closeSync, mkdirSync } from 'node:fs';
import { constants } from 'node:os';
import { join } from 'node:path';
import type { Duplex, Readable, Writable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Confinement } from '../contract/isolation.ts';
import { onLines } from '../files/lines.ts';
import { bubblewrapCommand } from './bubblewrap.ts';
import { LAUNCH_SHELL, launchScript } from './launch-script.ts';
import { isTagged, killAll, TAG_VARIABLE, withDescendants } from './members.ts';
import type { Mount } from './mounts.ts';
import { openOutputPipe } from './output-pipe.ts';
import { identify, isOutputFilter, type ProcessIdentity, type ProcessInfo, signalProcess } from './process-table.ts';

export const SYSTEM_PATH = '/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin';
const CONFINED_HOME = '/run/home';

export interface TreeOptions {
  command: string[];
  cwd: string;
  /** The whole environment, but for HOME and TMPDIR. Nothing is inherited. */
  env: Record<string, string>;
  /** Undefined runs it unconfined, and then `mounts` mean nothing. */
  confinement: Confinement | undefined;
  mounts: Mount[];
  /** If it is confined, it gets a loopback of its own, and no other network. */
  isOffline?: boolean;
  /** A folder of the tree's own, to hold its home and /tmp. The caller removes it. */
  scratchDir: string;
  /** What `killOrphans` finds an unconfined tree by. */
  tag: string;
  stdin?: 'pipe';
}

export interface TreeExit {
  /** As a shell reports it: 128 plus the signal's number for a killed command. */
  code: number;
  /** False if the confinement could not be set up, in which case `code` is not the command's. */
  started: boolean;
}

/** A command and everything that it starts. Always call `kill` or `stop`, even after `exited`. */
export class ProcessTree {
  /** stdout and stderr, in the order written. It ends once the tree is gone. */
  readonly output: Readable;
  readonly input: Writable | null;
  /** Resolves when the command itself ends; processes that it left behind may live on. */
  readonly exited: Promise<TreeExit>;
  /** Resolves once the confinement stands. */
  readonly confined: Promise<unknown>;
  readonly #root: ProcessIdentity;
  readonly #tag: string | undefined;

  constructor({ command, cwd, env, confinement, mounts, isOffline, scratchDir, tag, stdin }: TreeOptions) {
    const [home, tmp] = [join(scratchDir, 'home'), join(scratchDir, 'tmp')];
    for (const dir of [home, tmp]) {
      mkdirSync(dir, { recursive: true });
      if (confinement?.user) chownSync(dir, confinement.user.uid, confinement.user.gid);
    }
    const scratch: Mount[] = [
      { source: home, target: CONFINED_HOME, access: 'write' },
      { source: tmp, target: '/tmp', access: 'write' },
    ];
    const prefix = confinement ? bubblewrapCommand(confinement, [...scratch, ...mounts], isOffline) : [];
    const [program = '', ...args] = [...prefix, ...LAUNCH_SHELL];
    const places = confinement ? { HOME: CONFINED_HOME, TMPDIR: '/tmp' } : { HOME: home, TMPDIR: tmp };
    this.#tag = confinement ? undefined : `${tag}:${randomUUID()}`;

    const { reader, writeFd } = openOutputPipe(scratchDir, confinement?.user);
    const child = spawn(program, args, {
      cwd: '/',
      env: { PATH: SYSTEM_PATH, [TAG_VARIABLE]: this.#tag },
      stdio: [stdin ?? 'ignore', writeFd, writeFd, 'pipe', 'pipe'],
      detached: true,
    });
    closeSync(writeFd);
    // A write to a tree that has died is reported by `exited`.
    for (const stream of child.stdio) stream?.on('error', () => {});
    (child.stdio[3] as Duplex).resume().end(launchScript(command, cwd, { ...places, ...env }));

    this.output = reader;
    this.input = child.stdin;
    this.exited = exitOf(child);
    this.confined = new Promise((resolve) => child.stdio[4]?.once('data', resolve));
    this.#root = identify(child.pid ?? -1);
  }

  /** Sends SIGTERM to every process, gives them `graceMs` to leave, and kills the rest. */
  async stop(graceMs: number): Promise<void> {
    const deadline = Date.now() + graceMs;
    await Promise.race([this.exited, this.#untilCommandRuns(deadline)]);
    // In `train.py | tee log`, the trainer's last words would hit a broken pipe before it had saved anything.
    for (const member of this.#payload()) if (!isOutputFilter(member.pid)) signalProcess(member, 'SIGTERM');
    while (this.#commandRuns() && Date.now() < deadline) await sleep(50);
    await this.kill();
  }

  /** Resolves once no process of the tree is left. */
  kill(): Promise<void> {
    return killAll(() => this.#members());
  }

  /** The first two processes. Confined, the second is the namespace's init, which is the last of all to go. */
  anchors(): ProcessIdentity[] {
    return this.#members()
      .slice(0, 2)
      .map(({ pid, startedAt }) => ({ pid, startedAt }));
  }

  /** The host's pids of the command and all that it started. */
  pids(): number[] {
    return this.#payload().map(({ pid }) => pid);
  }

  /** The launch shell outstays the command, so it does not count. */
  #commandRuns(): boolean {
    return this.#payload().length > 1;
  }

  async #untilCommandRuns(deadline: number): Promise<void> {
    while (!this.#commandRuns() && this.#members().length > 0 && Date.now() < deadline) await sleep(10);
  }

  /** bubblewrap is two processes, and a signal to either would end the namespace at once. */
  #payload(): ProcessInfo[] {
    return this.#members().slice(this.#tag ? 0 : 2);
  }

  #members(): ProcessInfo[] {
    const { pid, startedAt } = this.#root;
    return withDescendants(
      (candidate) =>
        (candidate.pid === pid && candidate.startedAt === startedAt) ||
        (this.#tag !== undefined && (candidate.group === pid || isTagged(candidate, this.#tag))),
    );
  }
}

function exitOf(child: ChildProcess): Promise<TreeExit> {
  return new Promise((resolve) => {
    let started = false;
    onLines(child.stdio[4] as Readable, (line) => {
      if (line === 'started') started = true;
      else resolve({ code: Number(line), started });
    });
    child.on('error', () => resolve({ code: 127, started: false }));
    child.on('close', (code, signal) =>
      resolve({ code: code ?? 128 + constants.signals[signal ?? 'SIGKILL'], started }),
    );
  });
}
