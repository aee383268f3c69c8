import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { type AddressInfo, connect, createServer } from 'node:net';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { INSTALL_ROOT } from '../../src/installation/installation.ts';
import { serve } from '../support/episodes/served.ts';
import { lacks } from '../support/machine/needs.ts';

// TRL's loop does the same: it shows a tool's exception to the model, and goes on.
const CARELESS_TRAINER = `import sys
from tuneplane.episodes import Environment
episode = Environment(sys.argv[1]).start(0)
try:
    episode.call_tool("add", {})
except Exception:
    print("raised")
print(episode.finish("7111"))`;

test.skipIf(await lacks('python3'))('a rollout whose tool call was lost on the way gets no reward', async () => {
  const served = await serve();
  const url = new URL(served.url);
  const port = Number(url.port);
  const proxy = createServer((client) => {
    const server = connect(port, url.hostname);
    client.on('data', (chunk) => (chunk.includes('call_tool') ? client.destroy() : server.write(chunk)));
    client.on('close', () => server.destroy());
    server.pipe(client);
  }).listen(0, url.hostname);
  await once(proxy, 'listening');
  onTestFinished(() => void proxy.close());
  url.port = String((proxy.address() as AddressInfo).port);

  const env = { ...process.env, PYTHONPATH: join(INSTALL_ROOT, 'python'), PYTHONDONTWRITEBYTECODE: '1' };
  const { stdout } = await promisify(execFile)('python3', ['-c', CARELESS_TRAINER, url.href], { env });
  expect(stdout).toBe('raised\nNone\n');
  expect(served.episodes).toMatchObject([{ status: 'abandoned', reward: null }]);
});
