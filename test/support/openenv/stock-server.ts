import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { fixturePath } from '../files.ts';
import { virtualEnvironment } from '../machine/python.ts';

export const QUIET = { HF_HUB_DISABLE_TELEMETRY: '1', GRADIO_ANALYTICS_ENABLED: 'False', PYTHONDONTWRITEBYTECODE: '1' };

export type StockServer = Awaited<ReturnType<typeof stockServer>>;

/** OpenEnv's own server, with the environments of `test/fixtures/openenv`. It drops a client that ignores a ping for `pingS`. */
export async function stockServer(pingS = 20) {
  const env = {
    ...process.env,
    ...(await virtualEnvironment('openenv==0.10.0')),
    ...QUIET,
    FASTMCP_LOG_ENABLED: 'false',
  };
  const server = spawn('python3', [fixturePath('openenv/serve.py'), String(pingS)], { env });
  let errors = '';
  server.stderr.on('data', (chunk) => (errors += chunk));
  const lines = createInterface(server.stdout);
  const ended = once(server, 'close').then(() => Promise.reject(new Error(`OpenEnv's server ended.\n${errors}`)));
  const [url] = await Promise.race([once(lines, 'line'), ended]);
  const printed: string[] = [];
  lines.on('line', (line) => printed.push(line));
  return { url: url as string, printed, close: () => void server.kill('SIGKILL') };
}
