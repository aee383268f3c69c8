import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { lastWordsOf, RUNNER_CONFIG_FILE, type RunnerConfig, STARTED_FILE } from '../../contract/api/runner-config.ts';
import { messageOf } from '../../contract/errors.ts';
import type { JobSpec } from '../../contract/job-spec.ts';
import { writeJsonFile } from '../../files/json-file.ts';
import { stageCapsule } from '../capsule.ts';
import {
  EngineAway,
  type Executor,
  engineName,
  type JobStatus,
  RESUME_ADVICE,
  type RunDeployment,
  type Termination,
} from '../executor.ts';
import { allocation, batchScript, nodeLaunchers, timeOption } from './batch.ts';
import { slurm } from './commands.ts';
import { withDefaultCpus } from './default-cpus.ts';
import type { SlurmSettings } from './settings.ts';

const LOG_FILE = 'slurm.log';

const TERMINATIONS: Record<string, Termination> = {
  CANCELLED: { state: 'stopped', reason: 'It was cancelled in Slurm.' },
  PREEMPTED: { state: 'stopped', reason: `Slurm preempted it. ${RESUME_ADVICE}`, cause: 'preempted' },
  TIMEOUT: { state: 'stopped', reason: `Slurm's time limit ran out. ${RESUME_ADVICE}` },
  DEADLINE: { state: 'stopped', reason: "Slurm's deadline passed." },
  NODE_FAIL: { state: 'failed', reason: `One of its Slurm nodes failed. ${RESUME_ADVICE}`, cause: 'node_lost' },
  BOOT_FAIL: { state: 'failed', reason: `One of its Slurm nodes did not boot. ${RESUME_ADVICE}`, cause: 'node_lost' },
  OUT_OF_MEMORY: { state: 'failed', reason: 'Slurm killed it for memory. Use less, or raise the profile\'s "memory".' },
};

interface SlurmJob {
  id: string;
  state: string;
  reason: string;
  name: string;
}

export class SlurmExecutor implements Executor {
  /** Inspections share one listing, which has an interval of its own. */
  readonly pollMs = 0;
  readonly #settings: SlurmSettings;
  readonly #privateRoot: string;
  #listing: { at: number; jobs: Promise<SlurmJob[]> } | undefined;

  constructor(settings: SlurmSettings, privateRoot: string) {
    this.#settings = settings;
    this.#privateRoot = privateRoot;
  }

  async start({ spec, storageRoot, privateDir }: RunDeployment, config: RunnerConfig): Promise<undefined> {
    const { supervision } = spec;
    const resources = await withDefaultCpus(this.#settings, spec.resources);
    const capsule = await stageCapsule(storageRoot);
    writeJsonFile(join(privateDir, RUNNER_CONFIG_FILE), {
      ...config,
      nodeLaunchers: nodeLaunchers(resources, capsule),
    });
    const common = [
      ...[`--job-name=${engineName(spec)}`, `--comment=${spec.user}`, '--no-requeue', '--export=ALL', '--chdir=/'],
      `--output=${join(privateDir, LOG_FILE).replaceAll('%', '%%')}`,
      ...timeOption(resources.time_limit_s, supervision.stop_grace_s),
    ];
    await slurm(this.#settings, 'sbatch', allocation(resources, common), batchScript(capsule, privateDir));
  }

  async inspect(spec: JobSpec, since: number): Promise<JobStatus> {
    const jobs = await this.#jobsOf(spec, since);
    const [first] = jobs;
    if (!first) return { runner: 'absent' };
    if (jobs.every(({ state }) => ['PENDING', 'CONFIGURING'].includes(state)))
      return { runner: 'waiting', waitsFor: `Waiting in Slurm's queue, as job ${first.id} (${first.reason}).` };
    if (!jobs.every(hasEnded)) return { runner: 'running' };
    const breakdown = first.state === 'FAILED' ? await this.#breakdown(spec, first) : {};
    return { runner: 'ended', termination: jobs.map(({ state }) => TERMINATIONS[state]).find(Boolean), ...breakdown };
  }

  async destroy(spec: JobSpec): Promise<boolean> {
    const live = (await this.#jobsOf(spec, 0)).filter((job) => !hasEnded(job));
    // A part of a heterogeneous job that waits can be cancelled only with the whole.
    const ids = new Set(live.filter(({ state }) => state !== 'COMPLETING').map(({ id }) => id.replace(/\+.*/, '')));
    if (ids.size > 0) await slurm(this.#settings, 'scancel', ['--quiet', ...ids]);
    return live.length === 0;
  }

  async objection({ resources, supervision }: JobSpec): Promise<string | undefined> {
    const common = ['--test-only', ...timeOption(resources.time_limit_s, supervision.stop_grace_s)];
    const tried = withDefaultCpus(this.#settings, resources).then((asked) =>
      slurm(this.#settings, 'sbatch', allocation(asked, common), '#!/bin/sh\n'),
    );
    return tried.then(
      () => undefined,
      // Nodes that are down for now are no reason to refuse.
      (error) =>
        error instanceof EngineAway || /drained or reserved|not available now/.test(error.message)
          ? undefined
          : error.message,
    );
  }

  async check(): Promise<string | undefined> {
    try {
      const nodes = await slurm(this.#settings, 'sinfo', ['--noheader', '--responding', '--format=%a %t']);
      if (/^up (idle|mix|alloc|comp|plnd)/m.test(nodes)) return undefined;
      return 'Slurm has no node that is up. "sinfo -R" says why.';
    } catch (error) {
      return `${messageOf(error)} Check executors.slurm in server.yaml, and that "sinfo" works for the server's account.`;
    }
  }

  /** Slurm's controller is shared by a whole site, so all runs make do with one listing each interval. */
  async #jobsOf(spec: JobSpec, since: number): Promise<SlurmJob[]> {
    if (!this.#listing || this.#listing.at <= Math.max(since, Date.now() - this.#settings.poll_interval * 1000)) {
      const args = ['--me', '--all', '--noheader', '--states=all', '--format=%i|%T|%j|%r'];
      this.#listing = { at: Date.now(), jobs: slurm(this.#settings, 'squeue', args).then(parseListing, throwAway) };
    }
    return (await this.#listing.jobs).filter(({ name }) => name === engineName(spec));
  }

  async #breakdown({ run_id }: JobSpec, { id }: SlurmJob): Promise<Pick<JobStatus, 'breakdown' | 'isLost'>> {
    const log = await readFile(join(this.#privateRoot, run_id, LOG_FILE), 'utf8').catch(() => undefined);
    if (log === undefined)
      return {
        breakdown: `Slurm's job ${id} could not write to the storage root. Every node must have it, at the same path.`,
      };
    const lastWords = log.trim().slice(-1000) || RESUME_ADVICE;
    // A runner that got going, and did not say why it failed, was killed.
    const isLost = existsSync(join(this.#privateRoot, run_id, STARTED_FILE)) && !log.includes(lastWordsOf(run_id));
    return { breakdown: `The runner was killed, or could not start, in Slurm's job ${id}. ${lastWords}`, isLost };
  }
}

function hasEnded({ state }: SlurmJob): boolean {
  return state in TERMINATIONS || ['COMPLETED', 'FAILED'].includes(state);
}

function parseListing(text: string): SlurmJob[] {
  return text.split('\n').map((line) => {
    const [id = '', state = '', name = '', reason = ''] = line.split('|');
    return { id, state, name, reason };
  });
}

function throwAway(error: Error): never {
  throw error instanceof EngineAway ? error : new EngineAway(`Slurm's queue cannot be read (${error.message}).`);
}
