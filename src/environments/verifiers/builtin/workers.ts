import { cp, mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { type BuiltinVerifier, PLUGIN_FOLDER } from '../../../contract/plugin-entry.ts';
import type { Judgement } from '../../comparisons/builtin.ts';
import type { UNDECIDED } from '../../comparisons/cpu-budget.ts';
import type { LatexPair } from '../../comparisons/latex.ts';
import type { PluginListeners, PluginSite } from '../../workers/launcher.ts';
import type { WorkerPool } from '../../workers/pool.ts';
import type { Equality, MathLanes } from './math-lanes.ts';

const MATH_ENTRY = `${PLUGIN_FOLDER}/compare.py:verify`;
const MAX_WORKERS = 256;
/** The CPU budget ends a slow reply. This only ends a worker that is stuck, and the manifest cannot shorten it. */
const TIMEOUT_S = 300;

type Site = Omit<PluginSite, 'sourceDir'>;

/** The processes that built-in verifiers use for work that could hold up the episode server. */
export class BuiltinWorkers {
  readonly #entry: BuiltinVerifier;
  readonly #site: Site;
  readonly #listeners: PluginListeners;
  readonly #pools: Promise<WorkerPool>[] = [];
  #readers: Promise<WorkerPool> | undefined;
  #math: MathLanes | undefined;

  constructor(entry: BuiltinVerifier, site: Site, listeners: PluginListeners) {
    this.#entry = entry;
    this.#site = site;
    this.#listeners = listeners;
  }

  /** Starts what every reply may need, so that a run that cannot be scored stops before its trainer starts. */
  async load(): Promise<void> {
    if (this.#entry === 'builtin:regex') await (await this.#readerPool()).load();
    if (this.#entry !== 'builtin:math') return;
    const pool = await this.#startPool('math', MATH_ENTRY);
    await pool.load();
    this.#math = new (await import('./math-lanes.ts')).MathLanes(pool);
  }

  async judge(request: string, deadline: number): Promise<Judgement | typeof UNDECIDED> {
    const pool = await this.#readerPool();
    const worker = await pool.acquire(deadline);
    const { result } = await worker.request(request, deadline).finally(() => pool.release(worker));
    return result as Judgement | typeof UNDECIDED;
  }

  areEqual(pair: LatexPair, deadline: number): Promise<Equality> {
    if (!this.#math) throw new Error('math-verify was not loaded.');
    return this.#math.compare(pair, deadline);
  }

  async close(): Promise<void> {
    await Promise.allSettled(this.#pools.map(async (pool) => (await pool).close()));
  }

  #readerPool(): Promise<WorkerPool> {
    this.#readers ??= this.#startPool('reader', this.#entry);
    return this.#readers;
  }

  #startPool(purpose: 'reader' | 'math', entry: string): Promise<WorkerPool> {
    const pool = startPool(this.#site, this.#listeners, purpose, entry);
    this.#pools.push(pool);
    return pool;
  }
}

/** They run as plugins do, but see none of the environment's files, which could otherwise stand in for a package. */
async function startPool(site: Site, listeners: PluginListeners, purpose: string, entry: string): Promise<WorkerPool> {
  const { preparePlugins } = await import('../../workers/launcher.ts');
  const { INSTALL_ROOT } = await import('../../../installation/installation.ts');
  const { digestOfFile } = await import('../../../files/digest.ts');
  const { serving, runtime } = site;
  const scratchDir = join(site.scratchDir, `builtin-${purpose}`);
  const sourceDir = join(scratchDir, 'source');
  const mathDir = join(INSTALL_ROOT, 'python', 'tuneplane', '_math');
  await mkdir(sourceDir, { recursive: true });
  if (entry === MATH_ENTRY) await cp(mathDir, join(sourceDir, PLUGIN_FOLDER), { recursive: true });
  const own: PluginSite = {
    ...site,
    sourceDir,
    scratchDir,
    judge: undefined,
    sandbox: undefined,
    builtin: serving.verifier.kind === 'plugin' ? serving.verifier.entry : undefined,
    // Environments share the installed packages, but not across Pythons, since each user may bring their own.
    digest: JSON.stringify([await digestOfFile(join(mathDir, 'requirements.txt')), runtime.python, runtime.env]),
    serving: {
      ...serving,
      files: undefined,
      max_workers: MAX_WORKERS,
      timeouts: { tool: TIMEOUT_S, verify: TIMEOUT_S },
    },
  };
  return (await preparePlugins(own, listeners))('verifier', entry);
}
