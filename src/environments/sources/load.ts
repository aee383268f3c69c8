import { chmod, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { BUNDLE_SOURCE } from '../bundle.ts';
import type { LoadedDriver } from '../driver.ts';
import type { Listeners, Site } from '../site.ts';
import { alertWhenFull, loadFailure } from '../workers/plugins.ts';
import { WorkerPool } from '../workers/pool.ts';
import { blamingReplies } from '../workers/unreadable.ts';
import { InteractiveEpisode } from './interactive-episode.ts';
import { findInterpreter } from './interpreter.ts';
import { EXPORTED_LOCK, runFactsSchema } from './layout.ts';
import { sourceProcess } from './process.ts';
import { buildEnvironment } from './python-environment.ts';
import { replyEpisode } from './reply-episode.ts';
import { sandboxed } from './sandboxed.ts';

const ORDER_FILE = '.tuneplane/source.json';

export async function load(adapter: string, site: Site, listeners: Listeners): Promise<LoadedDriver> {
  const { serving } = site;
  const { exported, ...settings } = serving.source ?? {};
  const { python, interactive, dialogue, tools, executes_policy_code: isSandboxed } = runFactsSchema.parse(exported);
  const sourceDir = join(site.bundleDir, BUNDLE_SOURCE);
  const runtime = await findInterpreter(site, python, listeners.onNotice);
  const lock = await readFile(join(sourceDir, EXPORTED_LOCK), 'utf8');
  const environmentDir = await buildEnvironment(site, lock, runtime, listeners.onNotice);
  const tree = await sourceProcess(site, { sourceDir, environmentDir, runtime, hasNetwork: settings.network === true });
  const order = { adapter, settings, split: serving.split, tools, sandboxed: isSandboxed };
  // It is a file because the tools' schemas may be longer than an argument can be.
  await writeFile(join(sourceDir, ORDER_FILE), JSON.stringify(order));
  await chmod(join(sourceDir, ORDER_FILE), 0o644);
  tree.command.push('tuneplane._sources.host', ORDER_FILE);

  const { max_workers: maxWorkers, timeouts } = serving;
  const pool = new WorkerPool({
    role: interactive ? 'tool' : 'verifier',
    maxWorkers,
    timeoutMs: 1000 * (interactive ? timeouts.tool : timeouts.verify),
    isSingleUse: isSandboxed,
    tree: isSandboxed ? sandboxed(tree) : tree,
    onOutput: listeners.onPluginOutput,
    onFull: interactive ? alertWhenFull(listeners, maxWorkers) : undefined,
  });
  const close = () => pool.close();
  await pool.load().catch(async (error) => {
    await close();
    throw loadFailure(`The source of ${serving.name}`, error);
  });
  if (interactive) {
    const open: LoadedDriver['open'] = (task, deadline) =>
      InteractiveEpisode.open({ pool, tools, timeouts }, task, deadline);
    return { tools, isDialogue: dialogue, capacity: maxWorkers, open, close };
  }
  const verify = blamingReplies(pool, serving);
  return { tools: [], isDialogue: false, open: (task) => replyEpisode(task, verify), scoreStored: verify, close };
}
