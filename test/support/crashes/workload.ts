import { setTimeout as sleep } from 'node:timers/promises';
import { isFinal } from '../../../src/contract/run-state.ts';
import { environmentFiles, fixture } from '../files.ts';
import { makeParcel, PARCEL_KINDS, type Parcel } from './parcels.ts';
import type { Setup } from './schedule.ts';
import type { Site } from './site.ts';

/** The answers of `environmentFiles`, by split and index. */
export const ANSWERS = { train: [7111, 7222, 7333], eval: [7888, 7999] };

const PAUSE_MS = 300;
const PAUSE_BETWEEN_PUSHES_MS = 1500;

export interface Submission {
  /** The name of its experiment, which no other has. */
  experiment: string;
  runId?: string;
}

/** A user who trains, evaluates and pushes, all at once and without end, and notes what was acknowledged. */
export class Workload {
  readonly parcels: Parcel[] = [];
  readonly submissions: Submission[] = [];
  /** What commands said that no user should be shown. */
  readonly crashes: string[] = [];
  readonly #site: Site;
  #lanes: Promise<unknown> | undefined;
  #isStopping = false;

  constructor(site: Site) {
    this.#site = site;
  }

  async start({ plugin }: Setup): Promise<void> {
    const { deployment, tp } = this.#site;
    const verifier = { kind: 'plugin', entry: `plugin/${plugin}:verify` };
    const files = environmentFiles(
      { tools: `plugin/${plugin}:Counter`, verifier },
      { [`plugin/${plugin}`]: fixture(`crashes/${plugin}`) },
    );
    const { succeeded, json } = await tp(['env', 'push', deployment.folder(files)]);
    if (!succeeded) throw new Error(`The environment was not pushed: ${JSON.stringify(json)}`);
    this.#lanes = Promise.all([
      this.#repeat(() => this.runJob('submit')),
      this.#repeat(() => this.runJob('eval')),
      this.#repeat(() => this.push().then(() => sleep(PAUSE_BETWEEN_PUSHES_MS))),
    ]);
  }

  /** Resolves once no command is under way. Runs go on. */
  async stop(): Promise<void> {
    this.#isStopping = true;
    await this.#lanes;
  }

  async push(kind = PARCEL_KINDS[this.parcels.length % PARCEL_KINDS.length] ?? 'dataset'): Promise<Parcel> {
    const parcel = makeParcel(this.#site, kind, `parcel${this.parcels.length}`);
    this.parcels.push(parcel);
    parcel.isAcknowledged = (await this.#tp(parcel.command)).succeeded;
    return parcel;
  }

  async runJob(verb: 'submit' | 'eval'): Promise<void> {
    const { deployment, ledger, api } = this.#site;
    const experiment = deployment.experiment('node job.mjs', { 'job.mjs': fixture('crashes/job.mjs') });
    const submission: Submission = { experiment };
    this.submissions.push(submission);
    const input = this.parcels.findLast(({ kind, isAcknowledged }) => kind === 'dataset' && isAcknowledged);
    const data = ['--output-dataset', `of-${experiment}`, ...(input ? ['--dataset', input.name] : [])];
    const { succeeded, json } = await this.#tp([
      ...[verb, experiment, '--environment', 'sums', '--profile', 'h200:8', '--env-var', `LEDGER_PORT=${ledger.port}`],
      ...(verb === 'submit' ? data : []),
    ]);
    if (!succeeded) return;
    submission.runId = String(json.run_id);
    const hasEnded = async () => isFinal((await api.run(String(json.run_id))).state);
    while (!this.#isStopping && !(await hasEnded().catch(() => false))) await sleep(PAUSE_MS);
  }

  async #tp(words: string[]): ReturnType<Site['tp']> {
    const outcome = await this.#site.tp(words);
    if (/^\s+at /m.test(outcome.stderr)) this.crashes.push(`tp ${words.join(' ')}: ${outcome.stderr}`);
    return outcome;
  }

  async #repeat(work: () => Promise<unknown>): Promise<void> {
    while (!this.#isStopping) await work().then(() => sleep(PAUSE_MS));
  }
}
