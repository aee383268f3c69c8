import { type ChildProcessWithoutNullStreams, type SpawnOptions, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { afterAll, expect, inject, onTestFinished, vi } from 'vitest';
import { writeRecipeLock } from '../../../src/cli/project/experiment.ts';
import { apiClient } from '../../../src/client/api-client.ts';
import { runnerClient } from '../../../src/client/runner-client.ts';
import type { RunDetail } from '../../../src/contract/api/runs.ts';
import { isFinal } from '../../../src/contract/run-state.ts';
import { removeTree } from '../../../src/files/trees.ts';
import { homeLayout } from '../../../src/installation/home.ts';
import { INSTALL_ROOT } from '../../../src/installation/installation.ts';
import { readLiveAddress } from '../../../src/isolation/server-address.ts';
import { findRecipe } from '../../../src/recipes/catalog/catalog.ts';
import { environmentFiles, type Files, makeTempDir, writeFiles } from '../files.ts';
import { PrivateNetwork } from '../machine/network.ts';
import { createDatabase } from './postgres.ts';

export const H200 = { series: 'h200', gpus_per_node: 8, nodes: 2, executor: 'local', emulated: true };

/** Runs until it is stopped. */
export const FOREVER = 'echo ready; sleep 600';

export interface Invocation {
  /** A user's name. By default, the first administrator. */
  as?: string;
  env?: NodeJS.ProcessEnv;
  cwd?: string;
  input?: string;
  program?: 'tp' | 'sf';
}

type Words = string | string[];

/** A real server, home and project in a temporary folder, driven through the real command. */
export class Deployment {
  readonly dir = makeTempDir();
  readonly home = homeLayout(join(this.dir, 'home'));
  readonly project = writeFiles(join(this.dir, 'project'), { 'tuneplane.yaml': 'name: tests\n' });
  readonly tokens: Record<string, string> = {};
  env: NodeJS.ProcessEnv;
  /** What runs `tp`, and as whom. */
  launcher = { node: process.execPath, root: INSTALL_ROOT, options: {} as SpawnOptions };
  #made = 0;
  #offline?: { network: PrivateNetwork; serverUrl: string };

  static forSuite(settings: object = {}, env: NodeJS.ProcessEnv = {}): Deployment {
    const deployment = new Deployment(settings, env);
    afterAll(() => deployment.close());
    return deployment;
  }

  static forTest(settings: object = {}, env: NodeJS.ProcessEnv = {}): Deployment {
    const deployment = new Deployment(settings, env);
    onTestFinished(() => deployment.close(), 120_000);
    return deployment;
  }

  private constructor(settings: object, env: NodeJS.ProcessEnv) {
    const inherited = Object.entries(process.env).filter(([name]) => !/^(TUNEPLANE_|NODE_EXTRA_CA_CERTS)/.test(name));
    const postgresDir = inject('postgresDir');
    const database = postgresDir && { TUNEPLANE_DATABASE_URL: createDatabase(postgresDir) };
    this.env = { ...Object.fromEntries(inherited), TUNEPLANE_HOME: this.home.home, ...database, ...env };
    this.configure(settings);
  }

  configure(settings: object): void {
    // A machine without bubblewrap can still run every suite that is not about confinement.
    const defaults = { admin_user: 'admin', allow_unconfined: true, profiles: { h200: H200 }, stop_grace: 5 };
    writeFiles(this.home.home, { 'server.yaml': JSON.stringify({ ...defaults, ...settings }, null, 1) });
  }

  /** Before any command: puts them all, and so the server and its jobs, in a network with only loopback. */
  async goOffline(): Promise<PrivateNetwork> {
    if (readLiveAddress(this.home.address)) throw new Error('The server already runs outside. Go offline first.');
    const network = await PrivateNetwork.open();
    const port = await network.reach(() => Number(new URL(this.address.url).port));
    this.#offline = { network, serverUrl: `http://127.0.0.1:${port}` };
    return network;
  }

  spawn(words: Words, { as, env, cwd = this.project, program = 'tp' }: Invocation = {}) {
    const { node, root, options } = this.launcher;
    const variables = { ...this.env, TUNEPLANE_TOKEN: as && this.tokens[as], ...env };
    const command = [node, join(root, 'bin', program), ...split(words)];
    const [first = node, ...args] = this.#offline?.network.enter(command) ?? command;
    return spawn(first, args, {
      ...options,
      cwd,
      env: variables,
    }) as ChildProcessWithoutNullStreams;
  }

  async tp(words: Words, invocation: Invocation = {}) {
    const child = this.spawn(words, invocation);
    child.stdin.on('error', () => {}).end(invocation.input ?? '');
    const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]);
    return { code: code as number, stdout, stderr };
  }

  /** The JSON of a command that must exit with `code`. */
  async json(words: Words, invocation: Invocation = {}, code = 0) {
    const result = await this.tp([...split(words), '--json'], invocation);
    expect(result.code, `tp ${split(words).join(' ')}\n${result.stdout}\n${result.stderr}`).toBe(code);
    return JSON.parse(result.stdout);
  }

  async refusal(words: Words, invocation: Invocation = {}): Promise<{ code: string; message: string }> {
    return (await this.json(words, invocation, 2)).error;
  }

  get address() {
    const address = readLiveAddress(this.home.address);
    if (!address) throw new Error('The server is not running.');
    return address;
  }

  tokenOf(user?: string): string {
    return (user && this.tokens[user]) || JSON.parse(readFileSync(this.home.localToken, 'utf8')).token;
  }

  api(user?: string) {
    return apiClient(() => ({ url: this.#offline?.serverUrl ?? this.address.url, token: this.tokenOf(user) }));
  }

  runner(token: string) {
    return runnerClient(() => ({ url: this.#offline?.serverUrl ?? this.address.url, token }));
  }

  async addUsers(...names: string[]): Promise<void> {
    for (const name of names) this.tokens[name] = (await this.json(`admin user-add ${name}`)).token;
  }

  folder(files: Files): string {
    return writeFiles(join(this.dir, `folder-${++this.#made}`), files);
  }

  /** A string is the command of every operation. */
  experiment(config: string | object, files: Files = {}, name = `experiment-${++this.#made}`): string {
    const values = typeof config === 'string' ? { train: config, eval: config, export: config } : config;
    const dir = writeFiles(join(this.project, 'experiments', name), {
      'config.yaml': JSON.stringify(values),
      ...files,
    });
    const project = { root: this.project, name: 'tests', marker: 'tuneplane.yaml' };
    writeRecipeLock({ project, name, dir }, findRecipe('custom/custom'));
    return name;
  }

  pushEnvironment(manifest: object = {}, files: Files = {}, invocation: Invocation = {}) {
    return this.json(['env', 'push', this.folder(environmentFiles(manifest, files))], invocation);
  }

  /** Submits, and gives the run's id. */
  async start(words: Words, invocation: Invocation = {}): Promise<string> {
    return (await this.json(words, invocation)).run_id;
  }

  /** Submits, and gives the run once it has succeeded, with its log. */
  async run(words: Words, invocation: Invocation = {}): Promise<RunDetail & { log: string }> {
    const run = await this.json([...split(words), '--wait'], invocation);
    return { ...run, log: await this.log(run.run_id, invocation.as) };
  }

  async log(runId: string, user?: string): Promise<string> {
    let log = '';
    for (let page = { next: 0, more: true, text: '' }; page.more; log += page.text) {
      page = await this.api(user).logs(runId, { after: page.next });
    }
    return log;
  }

  async untilLogged(runId: string, expected: string): Promise<void> {
    await vi.waitFor(async () => expect(await this.log(runId)).toContain(expected), { timeout: 60_000, interval: 100 });
  }

  async ended(runId: string): Promise<RunDetail & { log: string }> {
    await expect.poll(async () => isFinal((await this.api().run(runId)).state), { timeout: 100_000 }).toBe(true);
    return { ...(await this.api().run(runId)), log: await this.log(runId) };
  }

  async stopAll(): Promise<void> {
    const live = async () => (await this.api().runs({ all: true, limit: 1000 })).filter(({ state }) => !isFinal(state));
    for (let runs = await live(); runs.length > 0; runs = await live()) {
      for (const { run_id, state } of runs) if (state !== 'stopping') await this.api().stop(run_id);
      await new Promise((resolve) => setTimeout(resolve, 100));
    }
  }

  async close(): Promise<void> {
    const address = readLiveAddress(this.home.address);
    if (address && address.pid !== process.pid) await this.stopAll().finally(() => this.tp('server stop'));
    this.#offline?.network.close();
    await removeTree(this.dir);
  }
}

function split(words: Words): string[] {
  return typeof words === 'string' ? words.split(' ') : words;
}
