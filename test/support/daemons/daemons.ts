import { type ChildProcess, execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, mkdtempSync, openSync, readFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { removeTree } from '../../../src/files/trees.ts';
import { INSTALL_ROOT } from '../../../src/installation/installation.ts';
import type { PrivateNetwork } from '../machine/network.ts';

/** The benchmarks bundle this file, so its own place says nothing. */
const SCRIPTS = join(INSTALL_ROOT, 'test/support/daemons');
const START_TIMEOUT_MS = 240_000;

/** An engine's real daemons, in a private network and in namespaces of their own. They end with the test process. */
export class Daemons {
  /** Slurm's configuration and a socket's path can hold no space, nor much else. */
  readonly dir = mkdtempSync(join(tmpdir(), 'tp-daemons-'));
  readonly #network: PrivateNetwork;
  readonly #env: NodeJS.ProcessEnv;
  readonly #process: ChildProcess;

  constructor(
    network: PrivateNetwork,
    engine: 'slurm' | 'docker' | 'podman' | 'kubernetes',
    env: NodeJS.ProcessEnv = {},
  ) {
    this.#network = network;
    this.#env = { PATH: `${process.env.PATH}:/usr/sbin:/sbin`, HOME: this.dir, ...env };
    const [program = '', ...args] = network.enter(['bash', join(SCRIPTS, 'enclose.sh'), join(SCRIPTS, `${engine}.sh`)]);
    const log = openSync(join(this.dir, 'log'), 'w');
    this.#process = spawn(program, args, { cwd: this.dir, env: this.#env, stdio: ['pipe', log, log], detached: true });
    closeSync(log);
  }

  /** Runs a client in the daemons' network, and gives what it printed. */
  async run(command: string[], { input = '', env = {} }: { input?: string; env?: object } = {}): Promise<string> {
    const [program = '', ...args] = this.#network.enter(command);
    const running = promisify(execFile)(program, args, { env: { ...this.#env, ...env }, maxBuffer: 2 ** 26 });
    running.child.stdin?.on('error', () => {}).end(input);
    return (await running).stdout.trim();
  }

  /** Repeats `check` until it gives something true. If that never comes, the error has the daemons' last words. */
  async until(check: () => Promise<unknown>): Promise<void> {
    const deadline = Date.now() + START_TIMEOUT_MS;
    while (!(await check().catch(() => false))) {
      if (Date.now() > deadline || this.#process.exitCode !== null) {
        const log = readFileSync(join(this.dir, 'log'), 'utf8').slice(-6000);
        await this.close();
        throw new Error(`The daemons did not come up.\n${log}`);
      }
      await sleep(500);
    }
  }

  async close(): Promise<void> {
    this.#process.stdin?.end();
    if (this.#process.exitCode === null) await once(this.#process, 'exit');
    await removeTree(this.dir);
  }
}
