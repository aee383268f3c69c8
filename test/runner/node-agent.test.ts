import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { expect, onTestFinished, test } from 'vitest';
import { INSTALL_ROOT } from '../../src/installation/installation.ts';
import { LOOPBACK, listenAs } from '../../src/isolation/listen.ts';
import { folderOf } from '../support/files.ts';
import { sampleSpec } from '../support/specs.ts';

test("an agent obeys a runner of 0.2.0, which gets this build's agents if it asks for nodes after an upgrade", async () => {
  const runner = createServer();
  const env = { ...process.env, TRAINPLANE_RUNNER: await listenAs(runner, LOOPBACK) };
  const agent = spawn(process.execPath, [join(INSTALL_ROOT, 'dist/node-agent.js'), '0'], { env });
  onTestFinished(() => {
    agent.kill('SIGKILL');
    runner.close();
  });
  const [socket] = await once(runner, 'connection');
  const order = {
    tag: `run-${process.pid}`,
    command: ['sh', '-c', 'echo $GREETING'],
    cwd: folderOf(),
    variables: { GREETING: 'hello' },
    runtime: null,
    mounts: [],
    profile: { profile: 'box', mounts: [], hasRealGpus: false },
    devices: [],
    supervision: sampleSpec().supervision,
  };
  socket.write(`${JSON.stringify({ type: 'start', order })}\n`);

  const heard = [];
  for await (const line of createInterface(socket)) {
    heard.push(JSON.parse(line));
    if (heard.at(-1).type === 'exited') break;
  }
  expect(heard).toContainEqual({ type: 'output', text: 'hello\n' });
  expect(heard.filter(({ type }) => type === 'notice')).toEqual([]);
  expect(heard.at(-1)).toMatchObject({ code: 0, started: true });
});
