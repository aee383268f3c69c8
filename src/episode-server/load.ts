import { join } from 'node:path';
import type { EpisodeRecord } from '../contract/episode.ts';
import { TrainplaneError } from '../contract/errors.ts';
import { isBuiltin } from '../contract/plugin-entry.ts';
import { EpisodeFault } from '../environments/fault.ts';
import { BUNDLE_SOURCE, bundleTaskFile } from '../environments/bundle.ts';
import type { Verifier } from '../environments/verifiers/kind.ts';
import { builtinVerifier } from '../environments/verifiers/builtin/verifier.ts';
import { BuiltinWorkers } from '../environments/verifiers/builtin/workers.ts';
import { blamingReplies } from '../environments/verifiers/plugin/unreadable.ts';
import { endpointVerifier, type RubricScorer, rubricVerifier } from '../environments/verifiers/remote.ts';
import type { PluginListeners, PluginSite } from '../environments/workers/launcher.ts';
import type { WorkerPool } from '../environments/workers/pool.ts';
import { type PluginRole, RESERVED_TOOL_NAMES } from '../environments/workers/protocol.ts';
import { Attempts } from '../episodes/attempts.ts';
import type { Environment } from '../episodes/environment.ts';
import { Intake } from '../episodes/intake.ts';
import { TaskSet } from '../tasks/task-set.ts';

export interface EnvironmentSite extends Omit<PluginSite, 'sourceDir'> {
  /** An unpacked bundle, which no job can see. */
  bundleDir: string;
  rubricScorer?: RubricScorer;
  /** The bearer token of an endpoint verifier. */
  verifierToken?: string;
  /** In an evaluation, how many of each task's attempts count. */
  samples?: number;
}

export interface EnvironmentListeners extends PluginListeners {
  onEpisode(episode: EpisodeRecord): void;
  onAttemptStep?: Environment['noteStep'];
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
  const tasks = new TaskSet(join(bundleDir, bundleTaskFile(serving.split)));
  const named = serving.verifier.kind === 'plugin' ? serving.verifier.entry : '';
  const entry = isBuiltin(named) ? '' : named;
  const builtinWorkers = isBuiltin(named) ? new BuiltinWorkers(named, site, listeners) : undefined;
  const withoutPlugin =
    isBuiltin(named) && builtinWorkers ? builtinVerifier(named, builtinWorkers) : remoteVerifier(site);
  const pluginSite = { ...site, sourceDir: join(bundleDir, BUNDLE_SOURCE) };
  const startPool =
    serving.tools || entry
      ? await (await import('../environments/workers/launcher.ts')).preparePlugins(pluginSite, listeners)
      : undefined;

  const pools: WorkerPool[] = [];
  const close = async () => void (await Promise.all([...pools, builtinWorkers].map((pool) => pool?.close())));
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
      load('verifier', entry),
      builtinWorkers
        ?.load()
        .catch((error) => Promise.reject(error instanceof EpisodeFault ? builtinFailure(named, error) : error)),
    ]);
    const verify = verifier ? blamingReplies(verifier.pool, serving) : withoutPlugin;
    if (!verify) throw loadFailure(entry, 'It is not a verifier.');
    return {
      serving,
      tasks,
      tools: tools?.tools ?? [],
      toolProblems: tools?.problems,
      isDialogue: tools?.dialogue ?? false,
      toolPool: tools?.pool,
      verify,
      intake: new Intake(),
      attempts: site.samples ? new Attempts(tasks.size, site.samples) : undefined,
      record: listeners.onEpisode,
      noteStep: listeners.onAttemptStep,
      close,
    };
  } catch (error) {
    await close();
    throw error;
  }
}

function remoteVerifier({
  serving: { verifier, timeouts },
  rubricScorer,
  verifierToken,
}: EnvironmentSite): Verifier | undefined {
  if (verifier.kind === 'endpoint') return endpointVerifier(verifier.url, verifierToken, timeouts.verify * 1000);
  if (verifier.kind === 'rubric') {
    if (!rubricScorer) throw new TrainplaneError('judge_unavailable', 'This environment needs a judge, and has none.');
    return rubricVerifier(rubricScorer, timeouts.verify * 1000);
  }
  return undefined;
}

function builtinFailure(entry: string, { record }: EpisodeFault): TrainplaneError {
  return new TrainplaneError(
    'failed',
    `The verifier ${entry} cannot start.
${(record.detail || record.message).trim()}`,
  );
}

function loadFailure(entry: string, cause: unknown): TrainplaneError {
  const why = cause instanceof EpisodeFault ? cause.record.detail || cause.record.message : String(cause);
  return new TrainplaneError(
    'failed',
    `The plugin ${entry} cannot be loaded. Correct what follows; "tp env serve" tries it without a push.\n${why.trim()}`,
  );
}
