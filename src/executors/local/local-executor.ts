import { join } from 'node:path';
import type { RunnerConfig } from '../../contract/api/runner-config.ts';
import type { JobSpec } from '../../contract/job-spec.ts';
import { readJsonFile, writeJsonFile } from '../../files/json-file.ts';
import { programPath } from '../../installation/installation.ts';
import { killOrphans } from '../../isolation/members.ts';
import { findByArguments, isAlive, type ProcessIdentity, signalProcess } from '../../isolation/process-table.ts';
import type { Executor, JobStatus, RunDeployment } from '../executor.ts';
import { spawnRunner } from '../spawn-runner.ts';

const PROCESS_FILE = 'runner.json';

/** Runs each runner as a detached process on the server's machine, so that it outlives the server. */
export class LocalExecutor implements Executor {
  readonly pollMs = 0;
  readonly #runsDir: string;
  readonly #logFile: string;

  /** A runner that crashes says why in `logFile`. */
  constructor(runsDir: string, logFile: string) {
    this.#runsDir = runsDir;
    this.#logFile = logFile;
  }

  async start({ privateDir }: RunDeployment, config: RunnerConfig): Promise<undefined> {
    const runner = await spawnRunner('run', privateDir, config, this.#logFile);
    writeJsonFile(join(privateDir, PROCESS_FILE), runner);
  }

  async inspect(spec: JobSpec): Promise<JobStatus> {
    const runner = this.#runnerOf(spec);
    if (!runner) return { runner: 'absent' };
    return { runner: isAlive(runner) ? 'running' : 'ended' };
  }

  async destroy(spec: JobSpec): Promise<boolean> {
    const runner = this.#runnerOf(spec);
    if (runner) signalProcess(runner, 'SIGKILL');
    await killOrphans(spec.run_id);
    return !runner || !isAlive(runner);
  }

  async check(): Promise<undefined> {}

  #runnerOf({ run_id }: JobSpec): ProcessIdentity | undefined {
    const privateDir = join(this.#runsDir, run_id);
    // The server may have died, or found the disk full, between starting the runner and writing that down.
    return readJsonFile(join(privateDir, PROCESS_FILE)) ?? findByArguments([programPath('runner'), 'run', privateDir]);
  }
}
