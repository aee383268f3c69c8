import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { tmpdir } from 'node:os';
import { errnoOf, TrainplaneError } from '../../contract/errors.ts';
import { driverOf } from '../../environments/drivers/catalog/lookup.ts';
import { readManifest } from '../../environments/package/read-folder.ts';
import type { EnvironmentSite } from '../../episode-server/load.ts';
import { fallbackNotice, loadEnvironment } from '../../episode-server/load.ts';
import { serveOpenEnv } from '../../episodes/wire/openenv/server.ts';
import { withTemporaryFolder } from '../../files/trees.ts';
import { ColourFilter } from '../../text/colour-filter.ts';
import { note, print } from '../output/result.ts';
import { episodeText } from '../output/runs.ts';
import { authorsAccess } from './authors-access.ts';
import { stageFolder } from './stage-folder.ts';

export interface ServeFlags {
  port?: number;
  secret: boolean;
}

/** Serves a folder as a training run would get it: the same bundle, the same confinement, the same server. */
export function serveFolder(dir: string, flags: ServeFlags): Promise<void> {
  const interrupted = Promise.race(['SIGINT', 'SIGTERM', 'SIGHUP'].map((signal) => once(process, signal)));
  return withTemporaryFolder(tmpdir(), async (workDir) => {
    const { manifest } = readManifest(dir);
    const [split = 'train'] = driverOf(manifest).splitsOf(manifest);
    if (split === 'eval') note('These are held-out tasks. Do not train on this URL.');
    const [staged] = await stageFolder(dir, workDir, [split]);
    const { close, ...access } = await authorsAccess(staged, workDir);
    await serveUntil(interrupted, { ...staged, ...access }, flags).finally(close);
  });
}

async function serveUntil(
  interrupted: Promise<unknown>,
  site: EnvironmentSite,
  { port = 0, secret }: ServeFlags,
): Promise<void> {
  const fallback = fallbackNotice(site);
  if (fallback) note(fallback);
  let seq = 0;
  const pluginOutput = new ColourFilter();
  const loading = loadEnvironment(site, {
    onNotice: note,
    onAlert: ({ message }) => note(`warning: ${message}`),
    onLastingAlert: ({ message, over }) => note(over ? message : `warning: ${message}`),
    onPluginOutput: (text) => process.stderr.write(pluginOutput.push(text)),
    onEpisode: (episode) => note(episodeText({ ...episode, seq: ++seq })),
  });
  const environment = await Promise.race([loading, interrupted.then(() => undefined)]);
  // Its plugins are still loading, and end with this process.
  if (!environment) return void setTimeout(() => process.exit(130), 200);
  try {
    const server = await serveOpenEnv(environment, {
      port,
      secret: secret ? randomBytes(12).toString('hex') : undefined,
    });
    const { name, version, split } = site.serving;
    print({
      json: { url: server.url, name, version, split, num_tasks: environment.tasks.size },
      text: `Serving the ${environment.tasks.size} ${split} tasks of ${name}@${version} at ${server.url}`,
    });
    await interrupted;
    await server.close();
  } catch (error) {
    throw errnoOf(error) === 'EADDRINUSE'
      ? new TrainplaneError('usage', `Port ${port} is in use. Choose another.`)
      : error;
  } finally {
    await environment.close();
    process.stderr.write(pluginOutput.end());
  }
}
