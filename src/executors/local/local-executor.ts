import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, existsSync, mkdirSync, openSync } from 'node:fs';
import { join } from 'node:path';
import { installerVariables } from '../../contract/installer-variables.ts';
import { runLayout } from '../../contract/run-layout.ts';
import { EXIT_FILE, ORDER_FILE, type RunnerOrder } from '../../contract/runner-order.ts';
import { programPath } from '../../files/installation.ts';
import { readJsonFile, writeJsonFile } from '../../files/json-file.ts';
import { removeTree } from '../../files/trees.ts';
import { killOrphans } from '../../isolation/members.ts';
import { identify, isAlive, type ProcessIdentity, signalProcess } from '../../isolation/process-table.ts';
import type { Executor } from '../executor.ts';

const HANDLE_FILE = 'runner.json';
const MAX_RECOVERIES = 3;

interface Handle extends ProcessIdentity {
  recoveries: number;
}

interface Places {
  /** In the state directory. Each run has a private folder in it. */
  runsDir: string;
  storageRoot: string;
  /** A runner that crashes says why here. */
  logFile: string;
}

/** Runs each runner as a detached process on the server's machine, so that it outlives the server. */
export class LocalExecutor implements Executor {
  readonly #places: Places;

  constructor(places: Places) {
    this.#places = places;
  }

  async start(order: RunnerOrder): Promise<void> {
    mkdirSync(this.#dirOf(order.runId), { recursive: true, mode: 0o700 });
    writeJsonFile(join(this.#dirOf(order.runId), ORDER_FILE), order);
    await this.#spawnRunner(order.runId, 0);
  }

  async inspect(runId: string): Promise<'absent' | 'alive' | 'exited'> {
    const handle = this.#handleOf(runId);
    if (!handle) return 'absent';
    return isAlive(handle) ? 'alive' : 'exited';
  }

  async stop(runId: string, { force }: { force: boolean }): Promise<void> {
    const handle = this.#handleOf(runId);
    const hasJobEnded = existsSync(join(this.#dirOf(runId), EXIT_FILE));
    if (handle && handle.recoveries === 0 && !hasJobEnded) signalProcess(handle, force ? 'SIGKILL' : 'SIGTERM');
  }

  async recover(runId: string): Promise<boolean> {
    const handle = this.#handleOf(runId);
    if (!handle || handle.recoveries >= MAX_RECOVERIES) return false;
    await this.#spawnRunner(runId, handle.recoveries + 1);
    return true;
  }

  async destroy(runId: string): Promise<void> {
    await killOrphans(runId);
    const { work, scratch } = runLayout(this.#places.storageRoot, runId);
    for (const dir of [work, scratch, this.#dirOf(runId)]) await removeTree(dir);
  }

  async #spawnRunner(runId: string, recoveries: number): Promise<void> {
    const dir = this.#dirOf(runId);
    const log = openSync(this.#places.logFile, 'a', 0o600);
    const runner = spawn(process.execPath, [programPath('runner'), recoveries > 0 ? 'recover' : 'run', dir], {
      cwd: '/',
      env: {
        PATH: process.env.PATH,
        NODE_EXTRA_CA_CERTS: process.env.NODE_EXTRA_CA_CERTS,
        ...installerVariables(process.env),
      },
      stdio: ['ignore', log, log],
      detached: true,
    });
    closeSync(log);
    if (runner.pid) writeJsonFile(join(dir, HANDLE_FILE), { ...identify(runner.pid), recoveries });
    runner.unref();
    await once(runner, 'spawn');
  }

  #handleOf(runId: string): Handle | undefined {
    return readJsonFile(join(this.#dirOf(runId), HANDLE_FILE));
  }

  #dirOf(runId: string): string {
    return join(this.#places.runsDir, runId);
  }
}
