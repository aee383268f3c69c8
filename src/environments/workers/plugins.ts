import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { TrainplaneError } from '../../contract/errors.ts';
import { parsePluginEntry, REQUIREMENTS_FILE } from '../../contract/plugin-entry.ts';
import { BUNDLE_SOURCE } from '../bundle.ts';
import { EpisodeFault } from '../fault.ts';
import type { Listeners, Site } from '../site.ts';
import type { Needs } from '../traits.ts';
import type { StartPool } from './launcher.ts';
import type { WorkerPool } from './pool.ts';
import { type PluginDescription, type PluginRole, RESERVED_TOOL_NAMES } from './protocol.ts';

export function needsOfPlugin(entry: string): Needs {
  return isPython(entry) ? { confinement: true, python: { because: 'has a Python plugin' } } : { confinement: true };
}

/** Runs the code in an environment's `plugin/` folder. Each entry gets a confinement and workers of its own. */
export class Plugins {
  readonly #site: Site;
  readonly #listeners: Listeners;
  readonly #entries: string[];
  readonly #pools: WorkerPool[] = [];
  #prepared: Promise<StartPool> | undefined;

  /** `entries` are all that will be loaded. The requirements are installed if any of them is in Python. */
  constructor(site: Site, listeners: Listeners, entries: string[]) {
    this.#site = site;
    this.#listeners = listeners;
    this.#entries = entries;
  }

  /** Throws whatever is wrong with the plugin. */
  async load(role: PluginRole, entry: string): Promise<PluginDescription & { pool: WorkerPool }> {
    const { max_workers: maxWorkers, timeouts, workspace } = this.#site.serving;
    this.#prepared ??= this.#prepare();
    const timeoutMs = 1000 * (role === 'tool' ? timeouts.tool : timeouts.verify);
    // A verifier's worker comes free by itself, but a tool's is held until its trainer ends the episode.
    const onFull = role === 'tool' ? alertWhenFull(this.#listeners, maxWorkers) : undefined;
    // A thread that one episode left in a worker could otherwise call the workspace of the next.
    const isSingleUse = Boolean(workspace);
    const pool = (await this.#prepared)({ role, entry, maxWorkers, timeoutMs, isSingleUse, onFull });
    this.#pools.push(pool);
    const subject = `The plugin ${entry}`;
    const description = await pool.load().catch((error) => Promise.reject(loadFailure(subject, error)));
    const reserved = description.tools.find(({ name }) => RESERVED_TOOL_NAMES.includes(name));
    if (reserved) throw loadFailure(subject, `OpenEnv reserves the name "${reserved.name}". Rename that method.`);
    return { pool, ...description };
  }

  async close(): Promise<void> {
    await Promise.all(this.#pools.map((pool) => pool.close()));
  }

  async #prepare(): Promise<StartPool> {
    const { prepareWorkers } = await import('./launcher.ts');
    const { serving, bundleDir, scratchDir, digest, judge, sandbox } = this.#site;
    const sourceDir = join(bundleDir, BUNDLE_SOURCE);
    const hasRequirements = this.#entries.some(isPython) && existsSync(join(sourceDir, REQUIREMENTS_FILE));
    const requirements = {
      key: digest,
      usedBy: digest,
      notice: `plugin: installing ${REQUIREMENTS_FILE}`,
      failure: `${REQUIREMENTS_FILE} could not be installed. Correct it and push a new version.`,
    };
    const env = {
      ...(judge && { TUNEPLANE_JOB_JUDGE_ENDPOINT: judge.endpoint, TUNEPLANE_JOB_JUDGE_TOKEN: judge.token }),
      ...(sandbox && { TUNEPLANE_JOB_SANDBOX_ENDPOINT: sandbox.endpoint, TUNEPLANE_JOB_SANDBOX_TOKEN: sandbox.token }),
      ...(serving.files && { TUNEPLANE_ENVIRONMENT_FILES_DIR: join(sourceDir, serving.files) }),
    };
    const code = { sourceDir, scratchDir, env, requirements: hasRequirements ? requirements : undefined };
    return prepareWorkers(this.#site, code, this.#listeners);
  }
}

export function alertWhenFull({ onLastingAlert }: Listeners, maxWorkers: number): (isFull: boolean) => void {
  const full =
    `Episodes are waiting for a worker: ${maxWorkers} open ones each hold one, and max_workers is ${maxWorkers}. ` +
    'If the trainer plays its episodes in step, none will come free. Play fewer at once, or push the environment with a higher max_workers.';
  return (isFull) =>
    onLastingAlert?.({
      code: 'max_workers',
      over: !isFull,
      message: isFull ? full : 'Episodes no longer wait for a worker.',
    });
}

function isPython(entry: string): boolean {
  return parsePluginEntry(entry)?.language === 'python';
}

export function loadFailure(subject: string, cause: unknown): TrainplaneError {
  const why = cause instanceof EpisodeFault ? cause.record.detail || cause.record.message : String(cause);
  return new TrainplaneError(
    'failed',
    `${subject} cannot be loaded. Correct what follows; "tp env serve" tries it without a push.\n${why.trim()}`,
  );
}
