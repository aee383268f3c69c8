import { join } from 'node:path';
import type { EpisodeRecord } from '../contract/episode.ts';
import { TrainplaneError } from '../contract/errors.ts';
import { TaskSet } from '../tasks/task-set.ts';
import type { Environment } from './episodes/environment.ts';
import { EpisodeFault } from './episodes/errors.ts';
import { BUNDLE_SOURCE, bundleTaskFile } from './folder/layout.ts';
import { type PluginListeners, type PluginSite, preparePlugins } from './plugins/launcher.ts';
import type { WorkerPool } from './plugins/pool.ts';
import { type PluginRole, RESERVED_TOOL_NAMES } from './plugins/protocol.ts';
import { isBuiltin } from './verifiers/builtin.ts';
import { builtinVerifier, pluginVerifier } from './verifiers/verifier.ts';

export interface EnvironmentSite extends Omit<PluginSite, 'sourceDir'> {
  /** An unpacked bundle, which no job can see. */
  bundleDir: string;
}

export interface EnvironmentListeners extends PluginListeners {
  onEpisode(episode: EpisodeRecord): void;
}

export interface LoadedEnvironment extends Environment {
  close(): Promise<void>;
}

/** Loads a split's tasks and plugins. Whatever is wrong with a plugin is thrown here, before any episode. */
export async function loadEnvironment(
  site: EnvironmentSite,
  listeners: EnvironmentListeners,
): Promise<LoadedEnvironment> {
  const { serving, bundleDir } = site;
  const { entry } = serving.verifier;
  const tasks = new TaskSet(join(bundleDir, bundleTaskFile(serving.split)));
  // A regular expression can backtrack for ever, so that built-in needs a worker's deadline too.
  const inProcess = isBuiltin(entry) && entry !== 'builtin:regex' ? builtinVerifier(entry) : undefined;
  const pluginSite = { ...site, sourceDir: join(bundleDir, BUNDLE_SOURCE) };
  const startPool = serving.tools || !inProcess ? await preparePlugins(pluginSite, listeners) : undefined;

  const pools: WorkerPool[] = [];
  const close = async () => void (await Promise.all(pools.map((pool) => pool.close())));
  const load = async (role: PluginRole, pluginEntry: string | undefined) => {
    if (!pluginEntry || !startPool) return undefined;
    const pool = startPool(role, pluginEntry);
    pools.push(pool);
    const description = await pool.load().catch((error) => Promise.reject(loadFailure(pluginEntry, error)));
    const reserved = description.tools.find(({ name }) => RESERVED_TOOL_NAMES.includes(name));
    if (reserved) throw loadFailure(pluginEntry, `OpenEnv reserves the name "${reserved.name}". Rename that method.`);
    return { pool, ...description };
  };

  try {
    const [tools, verifier] = await Promise.all([
      load('tool', serving.tools),
      load('verifier', inProcess ? '' : entry),
    ]);
    const verify = verifier ? pluginVerifier(verifier.pool) : inProcess;
    if (!verify) throw loadFailure(entry, 'It is not a verifier.');
    return {
      serving,
      tasks,
      tools: tools?.tools ?? [],
      isDialogue: tools?.dialogue ?? false,
      toolPool: tools?.pool,
      verify,
      record: listeners.onEpisode,
      close,
    };
  } catch (error) {
    await close();
    throw error;
  }
}

function loadFailure(entry: string, cause: unknown): TrainplaneError {
  const why = cause instanceof EpisodeFault ? cause.record.detail || cause.record.message : String(cause);
  return new TrainplaneError(
    'failed',
    `The plugin ${entry} cannot be loaded. Its author can try a correction with "tp env serve".\n${why.trim()}`,
  );
}
