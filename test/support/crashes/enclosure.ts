import { type ChildProcess, type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { INSTALL_ROOT } from '../../../src/installation/installation.ts';
import { withDescendants } from '../../../src/isolation/members.ts';
import { identify, type ProcessIdentity, type ProcessInfo } from '../../../src/isolation/process-table.ts';
import type { Deployment } from '../deployment/deployment.ts';
import { commandLine } from '../machine/processes.ts';

export interface Member extends ProcessInfo {
  words: string[];
}

const NAMESPACES = ['--mount', '--pid', '--fork', '--kill-child', '--mount-proc'];

/**
 * Mount and pid namespaces for one deployment, with small disks of its own. Orphans fall to its first process, so all
 * that the deployment ever starts descends from a process of the test's, and ends with it.
 */
export class Enclosure {
  /** The folders of the real /tmp that are visible inside. */
  readonly borrowed: string[];
  readonly #site: Deployment;
  readonly #holder: ChildProcess;
  readonly #roots: ProcessIdentity[];
  #own: number[] = [];

  /** `sockets` are the folders in which services outside listen. */
  static async open(site: Deployment, sockets: string[]): Promise<Enclosure> {
    const enclosure = new Enclosure(site, sockets);
    const holder = enclosure.#holder;
    const [first] = await Promise.race([once(holder.stdout ?? holder, 'data'), once(holder, 'exit')]);
    if (String(first) !== 'ready\n') throw new Error('No mount and pid namespaces could be made.');
    enclosure.#own = enclosure.members().map(({ pid }) => pid);
    return enclosure;
  }

  private constructor(site: Deployment, sockets: string[]) {
    const needed = [site.dir, ...sockets, INSTALL_ROOT, process.execPath, ...(process.env.PATH ?? '').split(':')];
    this.borrowed = [...new Set(needed.flatMap((path) => /^\/tmp\/[^/]+/.exec(path) ?? []))].filter(existsSync);
    const script = join(import.meta.dirname, 'enclose.sh');
    this.#site = site;
    this.#holder = spawn('unshare', [...NAMESPACES, 'sh', script, site.home.home, ...this.borrowed], {
      stdio: ['pipe', 'pipe', 'inherit'],
    });
    this.#roots = [identify(this.#holder.pid ?? -1)];
  }

  /** Where the test finds what lies at `path` inside. */
  path(path: string): string {
    return `/proc/${this.#holder.pid}/root${path}`;
  }

  tp(words: string[]): ChildProcessWithoutNullStreams {
    const enter = [`--mount=/proc/${this.#holder.pid}/ns/mnt`, `--pid=/proc/${this.#holder.pid}/ns/pid_for_children`];
    const command = ['env', '-C', this.#site.project, process.execPath, join(INSTALL_ROOT, 'bin', 'tp'), ...words];
    const child = spawn('nsenter', [...enter, '--', ...command], { env: { ...this.#site.env, TMPDIR: '/tmp' } });
    child.stdin.on('error', () => {}).end();
    this.#roots.push(identify(child.pid ?? -1));
    return child;
  }

  /** The deployment's live processes, parents first, by their ids outside. */
  members(): Member[] {
    const isRoot = ({ pid, startedAt }: ProcessInfo) =>
      this.#roots.some((root) => root.pid === pid && root.startedAt === startedAt);
    return withDescendants(isRoot)
      .map((member) => ({ ...member, words: commandLine(member.pid).split('\0') }))
      .filter(({ pid, words }) => !this.#own.includes(pid) && words[0] !== 'nsenter');
  }

  async close(): Promise<void> {
    const gone = this.#holder.exitCode ?? once(this.#holder, 'exit');
    this.#holder.stdin?.end();
    await gone;
  }
}
