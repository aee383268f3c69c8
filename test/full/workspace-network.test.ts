import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { promisify } from 'node:util';
import { describe, expect, onTestFinished, test } from 'vitest';
import { Deployment } from '../support/deployment/deployment.ts';
import { lacks } from '../support/machine/needs.ts';

/** An address of the test's own network, which leads nowhere else. */
const NEIGHBOUR = '10.77.0.1';
const reach = (host: string) =>
  `python3 -c "import socket; socket.create_connection(('${host}', 8123), 3); print('reached')" 2>/dev/null || echo unreachable`;

const AGENT = `import { EnvironmentClient } from 'tuneplane';
const environment = await EnvironmentClient.connect();
await environment.reset({ index: 0 });
const { observation } = await environment.callTool('bash', { command: process.env.COMMAND });
console.log('saw', observation.result.data.trim().split('\\n').join(), (await environment.reply('done')).reward);
environment.close();`;

describe.skipIf(await lacks('root', 'bubblewrap', 'slirp4netns', 'network namespaces'))(
  'the network of a workspace',
  () => {
    test.for([
      [false, 'unreachable,unreachable,unreachable 0'],
      ['grading', 'unreachable,unreachable,unreachable 1'],
      [true, 'reached,unreachable,unreachable 1'],
    ] as const)("with network: %s, it never has the machine's loopback", async ([network, expected]) => {
      const site = Deployment.forTest({ sandbox_image: 'host', workspace_network: true });
      const inside = await site.goOffline();
      const [program = '', ...args] = inside.enter([]);
      await promisify(execFile)(program, [...args, 'ip', 'address', 'add', `${NEIGHBOUR}/32`, 'dev', 'lo']);
      const listen =
        "require('net').createServer((socket) => socket.on('error', () => {})).listen(8123, console.log); process.stdin.resume().on('end', process.exit)";
      const server = spawn(program, [...args, process.execPath, '-e', listen]);
      onTestFinished(() => void server.stdin.end());
      await once(server.stdout, 'data');

      const task = { prompt: 'Look around.', tests: `test "$(${reach(NEIGHBOUR)})" = reached` };
      const manifest = {
        tasks: { train: 'train.jsonl' },
        workspace: { network },
        verifier: { kind: 'plugin', entry: 'builtin:tests' },
      };
      await site.pushEnvironment(manifest, { 'train.jsonl': JSON.stringify(task) });
      const command = [NEIGHBOUR, '127.0.0.1', '10.0.2.2'].map(reach).join('; ');
      const agent = site.experiment('node agent.mjs', { 'agent.mjs': AGENT });
      const { log } = await site.run(['submit', agent, '--environment', 'sums', '--env-var', `COMMAND=${command}`]);
      expect(log).toContain(`saw ${expected}\n`);
    });
  },
);
