import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { cp, mkdir } from 'node:fs/promises';
import { homedir, tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { errnoOf, TrainplaneError } from '../contract/errors.ts';
import { servingOf } from '../contract/serving.ts';
import { BUNDLE_SOURCE } from '../environment/folder/layout.ts';
import { readEnvironmentFolder } from '../environment/folder/read-folder.ts';
import { writeTaskFiles } from '../environment/folder/task-files.ts';
import { type EnvironmentSite, loadEnvironment } from '../environment/load.ts';
import { serveOpenEnv } from '../environment/openenv/server.ts';
import { digestOfFiles } from '../files/digest.ts';
import { homeLayout } from '../files/home.ts';
import { withTemporaryFolder } from '../files/trees.ts';
import { probeConfinement } from '../isolation/probe.ts';
import { detectRuntime } from '../isolation/runtime.ts';
import { note, print, warn } from './output/outcome.ts';
import { episodeText } from './output/runs.ts';

export interface ServeFlags {
  port?: number;
  secret: boolean;
}

/** Serves a folder as a training run would get it: the same bundle, the same confinement, the same server. */
export function serveFolder(dir: string, { port = 0, secret }: ServeFlags): Promise<void> {
  const interrupted = Promise.race(['SIGINT', 'SIGTERM', 'SIGHUP'].map((signal) => once(process, signal)));
  return withTemporaryFolder(tmpdir(), async (workDir) => {
    const site = await stage(dir, workDir);
    let seq = 0;
    const loading = loadEnvironment(site, {
      onNotice: note,
      onPluginOutput: (text) => process.stderr.write(text),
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
    }
  });
}

async function stage(dir: string, workDir: string): Promise<EnvironmentSite> {
  const folder = await readEnvironmentFolder(dir);
  const serving = servingOf(folder.manifest, 'train', folder.manifest.name);
  const bundleDir = join(workDir, 'bundle');
  await mkdir(join(bundleDir, BUNDLE_SOURCE), { recursive: true });
  warn((await writeTaskFiles(folder, bundleDir)).warnings);
  for (const path of folder.travelling.train)
    await cp(join(dir, path), join(bundleDir, BUNDLE_SOURCE, path), { dereference: true });

  const { home, state, requirements } = homeLayout();
  await mkdir(state, { recursive: true, mode: 0o700 });
  const hidden = [home, homedir(), resolve(dir)];
  const [probe, runtime] = await Promise.all([
    probeConfinement({ bwrap: process.env.TUNEPLANE_BWRAP || undefined, hidden }),
    detectRuntime(hidden),
  ]);
  if (!probe.confinement) warn([`${probe.problem}, so plugins run unconfined.`]);
  return {
    serving,
    // Only the requirements cache goes by it, and editing a task should not install them again.
    digest: await digestOfFiles(
      dir,
      folder.travelling.train.filter((path) => !/\.(py|[cm]?js)$/.test(path)),
    ),
    bundleDir,
    scratchDir: join(workDir, 'scratch'),
    requirementsCache: requirements,
    runtime,
    confinement: probe.confinement,
    tag: 'serve',
  };
}
