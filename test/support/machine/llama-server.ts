import { execFile, spawn } from 'node:child_process';
import { existsSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect, vi } from 'vitest';
import { fixturePath } from '../files.ts';
import { CACHE, virtualEnvironment } from './python.ts';

const run = promisify(execFile);
const PROGRAMS = join(CACHE, 'llama-cpp');
const PROGRAM = join(PROGRAMS, 'bin/llama-server');
const MODEL = join(PROGRAMS, 'smollm2-135m.gguf');
const STARTING_MS = 120_000;

/** llama.cpp's server with SmolLM2-135M-Instruct, on loopback, for the length of the suite. */
export function llamaServer(context: number): { url: string } {
  const address = { url: '' };
  let stop = () => {};
  afterAll(() => stop());
  beforeAll(async () => {
    await install();
    const flags = `--host 127.0.0.1 --port 0 --jinja --offline --threads 1 --parallel 1 --ctx-size ${context}`;
    const server = spawn('timeout', ['1800', PROGRAM, '--model', MODEL, ...flags.split(' ')]);
    stop = () => void server.kill();
    let said = '';
    for (const stream of [server.stdout, server.stderr]) stream.on('data', (chunk) => (said += chunk));
    await vi.waitFor(() => expect(said).toMatch(/listening on http:\S+/), STARTING_MS);
    address.url = /listening on (http:\S+)/.exec(said)?.[1] ?? '';
    await vi.waitFor(async () => expect((await fetch(`${address.url}/health`)).status).toBe(200), STARTING_MS);
  });
  return address;
}

async function install(): Promise<void> {
  const options = ['--yes', '--quiet', '--prefix', PROGRAMS, '--override-channels', '--channel', 'conda-forge'];
  if (!existsSync(PROGRAM)) await run('micromamba', ['create', ...options, 'llama.cpp=*=cpu*']);
  if (existsSync(MODEL)) return;
  const python = await virtualEnvironment('gguf', 'huggingface-hub');
  const script = [fixturePath('endpoints/to_gguf.py'), 'HuggingFaceTB/SmolLM2-135M-Instruct', `${MODEL}.part`];
  await run('python', script, { env: { ...process.env, ...python, HF_HUB_DISABLE_TELEMETRY: '1' } });
  renameSync(`${MODEL}.part`, MODEL);
}
