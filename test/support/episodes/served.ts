import { once } from 'node:events';
import { join } from 'node:path';
import { onTestFinished, vi } from 'vitest';
import { WebSocket } from 'ws';
import { stageFolder } from '../../../src/cli/environments/stage-folder.ts';
import type { Alert } from '../../../src/contract/api/ingest.ts';
import type { EpisodeRecord } from '../../../src/contract/episode.ts';
import { type EnvironmentSite, loadEnvironment } from '../../../src/episode-server/load.ts';
import { type Listening, serveOpenEnv } from '../../../src/episodes/wire/openenv/server.ts';
import { environmentFiles, type Files, folderOf } from '../files.ts';
import { shareSourcePackages } from '../machine/source-packages.ts';

/** The real episode server and plugin workers, in this process, for the length of one test. */
export function serve(manifest: object = {}, files: Files = {}, listening: Partial<Listening> = {}) {
  return serveFiles(environmentFiles(manifest, files), {}, listening);
}

/** The same for a whole folder. `given` is what a run would add to its site. */
export async function serveFiles(
  files: Files,
  given: Partial<EnvironmentSite> = {},
  listening: Partial<Listening> = {},
) {
  const workDir = folderOf();
  vi.stubEnv('TUNEPLANE_HOME', join(workDir, 'home'));
  if (/\bsource"?:/.test(String(files['environment.yaml']))) shareSourcePackages(join(workDir, 'home'));
  const episodes: EpisodeRecord[] = [];
  const alerts: Alert[] = [];
  const [site] = await stageFolder(folderOf(files), workDir);
  const environment = await loadEnvironment(
    { ...site, ...given },
    {
      onNotice: () => {},
      onAlert: (alert) => alerts.push(alert),
      onLastingAlert: (alert) => alerts.push(alert),
      onEpisode: (episode) => episodes.push(episode),
    },
  );
  const server = await serveOpenEnv(environment, { port: 0, secret: 'the-secret', ...listening });
  onTestFinished(() => server.close().then(environment.close));

  const http = async (path: string, body?: unknown) => {
    const reply = await fetch(
      server.url + path,
      body === undefined ? {} : { method: 'POST', body: JSON.stringify(body) },
    );
    return { status: reply.status, body: JSON.parse(await reply.text()) };
  };
  return { ...server, environment, episodes, alerts, http, connect: (path = '/ws') => Wire.connect(server.url + path) };
}

/** A bare WebSocket client, so that tests see the very frames. */
export class Wire {
  readonly received: string[] = [];
  readonly socket: WebSocket;
  readonly #waiting: ((frame: string) => void)[] = [];

  static async connect(url: string, options = {}): Promise<Wire> {
    const wire = new Wire(new WebSocket(url.replace('http', 'ws'), options));
    await once(wire.socket, 'open');
    return wire;
  }

  private constructor(socket: WebSocket) {
    this.socket = socket;
    socket.on('message', (frame) => {
      this.received.push(String(frame));
      this.#waiting.shift()?.(String(frame));
    });
  }

  async send(frame: unknown) {
    this.socket.send(typeof frame === 'string' ? frame : JSON.stringify(frame));
    return JSON.parse(await new Promise<string>((resolve) => this.#waiting.push(resolve)));
  }

  reset(data: object = { index: 0 }) {
    return this.send({ type: 'reset', data });
  }

  step(data: unknown) {
    return this.send({ type: 'step', data });
  }

  say(text: string) {
    return this.step({ text });
  }

  call(tool_name: string, args: object = {}) {
    return this.step({ type: 'call_tool', tool_name, arguments: args });
  }
}

export const errorFrame = (code: string) => ({ type: 'error', data: { code } });
