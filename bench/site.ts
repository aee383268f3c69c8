import { execFile } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { type ApiClient, apiClient } from '../src/client/api-client.ts';
import { isFinal } from '../src/contract/run-state.ts';
import { withTemporaryFolder } from '../src/files/trees.ts';
import { type HomeLayout, homeLayout } from '../src/installation/home.ts';
import { readLiveAddress, type ServerAddress } from '../src/isolation/server-address.ts';

export const TP = resolve('bin/tp');

/** Extra certificates add about 40 ms to every start of Node, which would flatter each ratio to `node -e 0`. */
export const PLAIN_ENV = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^(TUNEPLANE_|NODE_EXTRA_CA_CERTS)/.test(name)),
);

export interface HeldJob {
  runId: string;
  /** What the job was given. */
  variables: Record<string, string>;
}

/** A fresh server with default settings, and a project whose experiment is called `job`. */
export class Site {
  readonly home: HomeLayout;
  readonly project: string;
  readonly env: NodeJS.ProcessEnv;
  readonly api: ApiClient;

  constructor(dir: string) {
    this.home = homeLayout(join(dir, 'home'));
    this.project = join(dir, 'project');
    this.env = { ...PLAIN_ENV, TUNEPLANE_HOME: this.home.home };
    this.api = apiClient(() => ({
      url: this.address.url,
      token: JSON.parse(readFileSync(this.home.localToken, 'utf8')).token,
    }));
  }

  get address(): ServerAddress {
    const address = readLiveAddress(this.home.address);
    if (!address) throw new Error('The server is not running.');
    return address;
  }

  async tp<Json = { run_id: string }>(...words: string[]): Promise<Json> {
    const options = { cwd: this.project, env: this.env, maxBuffer: 2 ** 28 };
    return JSON.parse((await promisify(execFile)(process.execPath, [TP, ...words, '--json'], options)).stdout);
  }

  async write(files: Record<string, string>): Promise<void> {
    for (const [path, content] of Object.entries(files)) {
      await mkdir(dirname(join(this.project, path)), { recursive: true });
      await writeFile(join(this.project, path), content);
    }
  }

  /** Starts a real job that only hands over its variables, so that the client is outside the processes measured. */
  async hold(...flags: string[]): Promise<HeldJob> {
    const command = 'train=cd "$TUNEPLANE_OUT_DIR" && env -0 > draft && mv draft variables && sleep 3600';
    const { run_id: runId } = await this.tp('submit', 'job', '--set', command, ...flags);
    for (;;) {
      const { state, reason, out_dir } = await this.api.run(runId);
      if (isFinal(state)) throw new Error(`The job ${state}: ${reason}`);
      const file = join(out_dir, 'variables');
      if (!existsSync(file)) await sleep(100);
      else {
        const assignments = readFileSync(file, 'utf8').split('\0');
        return { runId, variables: Object.fromEntries(assignments.map((one) => one.split(/=(.*)/s))) };
      }
    }
  }

  /** Resolves once the newest run has just so many episodes in the database. */
  async untilStored(count: number): Promise<void> {
    for (const deadline = Date.now() + 120_000; Date.now() < deadline; await sleep(100)) {
      const [run] = await this.api.runs({ limit: 1 });
      if (run && run.episodes.faulted > 0) throw new Error('Episodes faulted.');
      if (run?.episodes.scored === count) return;
    }
    throw new Error(`${count} episodes were played, but not stored.`);
  }

  async close(): Promise<void> {
    if (!readLiveAddress(this.home.address)) return;
    for (const { run_id, state } of await this.api.runs({ limit: 10 })) {
      if (!isFinal(state)) await this.tp('job', 'stop', run_id);
    }
    await this.tp('server', 'stop');
  }
}

const openSites = new Set<Site>();

/** `prepareHome` comes before any command. */
export function withSite<Result>(
  work: (site: Site) => Promise<Result>,
  prepareHome?: (home: string) => void,
): Promise<Result> {
  return withTemporaryFolder(tmpdir(), async (dir) => {
    const site = new Site(dir);
    openSites.add(site);
    try {
      prepareHome?.(site.home.home);
      await site.write({ 'tuneplane.yaml': 'name: bench\n' });
      await site.tp('new', 'job');
      return await work(site);
    } finally {
      openSites.delete(site);
      await site.close();
    }
  });
}

/** Servers and jobs outlive whoever started them, so an interrupted benchmark must stop them. */
export async function closeSites(): Promise<void> {
  await Promise.allSettled([...openSites].map((site) => site.close()));
}
