import { cp, mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { TrainplaneError } from '../../../contract/errors.ts';
import { type AnswerVerifier, PLUGIN_FOLDER } from '../../../contract/plugin-entry.ts';
import type { Judgement } from '../../comparisons/builtin.ts';
import type { UNDECIDED } from '../../comparisons/cpu-budget.ts';
import type { LatexPair } from '../../comparisons/latex.ts';
import { EpisodeFault } from '../../fault.ts';
import type { Listeners, Site } from '../../site.ts';
import type { WorkerCode } from '../../workers/launcher.ts';
import type { WorkerPool } from '../../workers/pool.ts';
import type { OutgoingRequest } from '../../workers/protocol.ts';
import type { Equality, MathLanes } from './math-lanes.ts';

const MATH_ENTRY = `${PLUGIN_FOLDER}/compare.py:verify`;
const MAX_READERS = 256;
/** The lanes decide how many of these are used, and need some for slow comparisons whatever the manifest says. */
const MAX_MATH_WORKERS = 256;
/** The CPU budget ends a slow reply. This only ends a worker that is stuck, and the manifest cannot shorten it. */
const TIMEOUT_MS = 300_000;

/** The processes that built-in verifiers use for work that could hold up the episode server. */
export class BuiltinWorkers {
  readonly #entry: AnswerVerifier;
  readonly #site: Site;
  readonly #listeners: Listeners;
  readonly #pools: Promise<WorkerPool>[] = [];
  #readers: Promise<WorkerPool> | undefined;
  #math: MathLanes | undefined;

  constructor(entry: AnswerVerifier, site: Site, listeners: Listeners) {
    this.#entry = entry;
    this.#site = site;
    this.#listeners = listeners;
  }

  /** Starts what every reply may need, so that a run that cannot be scored stops before its trainer starts. */
  async load(): Promise<void> {
    try {
      if (this.#entry === 'builtin:regex') await (await this.#readerPool()).load();
      if (this.#entry === 'builtin:math') await this.#loadMath();
    } catch (error) {
      await this.close();
      if (!(error instanceof EpisodeFault)) throw error;
      const why = (error.record.detail || error.record.message).trim();
      throw new TrainplaneError('failed', `The verifier ${this.#entry} cannot start.\n${why}`);
    }
  }

  async judge(request: OutgoingRequest, deadline: number): Promise<Judgement | typeof UNDECIDED> {
    const { result } = await (await this.#readerPool()).request(request, deadline);
    return result as Judgement | typeof UNDECIDED;
  }

  areEqual(pair: LatexPair, deadline: number): Promise<Equality> {
    if (!this.#math) throw new Error('math-verify was not loaded.');
    return this.#math.compare(pair, deadline);
  }

  async close(): Promise<void> {
    await Promise.allSettled(this.#pools.map(async (pool) => (await pool).close()));
  }

  async #loadMath(): Promise<void> {
    const { INSTALL_ROOT } = await import('../../../installation/installation.ts');
    const { digestOfFile } = await import('../../../files/digest.ts');
    const { runtime } = this.#site;
    const mathDir = join(INSTALL_ROOT, 'python', 'tuneplane', '_math');
    const code = this.#ownFolder('math');
    await cp(mathDir, join(code.sourceDir, PLUGIN_FOLDER), { recursive: true });
    const requirements = {
      // Environments share the installed packages, but not across Pythons, since each user may bring their own.
      key: JSON.stringify([await digestOfFile(join(mathDir, 'requirements.txt')), runtime.python, runtime.env]),
      notice: `verifier: installing the packages of ${this.#entry}`,
      failure: `The packages of ${this.#entry} could not be installed. They need Python 3.10 or later, and PyPI or a mirror named in the server's PIP_INDEX_URL.`,
    };
    const pool = await this.#startPool({ ...code, requirements }, MATH_ENTRY, MAX_MATH_WORKERS);
    await pool.load();
    this.#math = new (await import('./math-lanes.ts')).MathLanes(pool);
  }

  #readerPool(): Promise<WorkerPool> {
    const most = Math.min(this.#site.serving.max_workers, MAX_READERS);
    this.#readers ??= this.#startPool(this.#ownFolder('reader'), this.#entry, most).catch((error) => {
      // A full disk may have room again by the next reply.
      this.#readers = undefined;
      throw error;
    });
    return this.#readers;
  }

  /** These workers see none of the environment's files, which could otherwise stand in for a package. */
  #ownFolder(purpose: string): WorkerCode {
    const scratchDir = join(this.#site.scratchDir, `builtin-${purpose}`);
    return { scratchDir, sourceDir: join(scratchDir, 'source') };
  }

  #startPool(code: WorkerCode, entry: string, maxWorkers: number): Promise<WorkerPool> {
    const pool = import('../../workers/launcher.ts').then(async ({ prepareWorkers }) => {
      await mkdir(code.sourceDir, { recursive: true });
      const startPool = await prepareWorkers(this.#site, code, this.#listeners);
      return startPool({ role: 'verifier', entry, maxWorkers, timeoutMs: TIMEOUT_MS });
    });
    this.#pools.push(pool);
    return pool;
  }
}
