import { once } from 'node:events';
import { existsSync, mkdirSync, readFileSync, rmdirSync, statSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { listProcesses } from '../../src/isolation/process-table.ts';
import { Deployment, FOREVER } from '../support/deployment/deployment.ts';
import { writeFiles } from '../support/files.ts';
import { lacks } from '../support/machine/needs.ts';
import { commandLine } from '../support/machine/processes.ts';

function serversOf({ home }: Deployment): number[] {
  const isOurs = (pid: number) =>
    readFileSync(`/proc/${pid}/environ`, 'utf8').includes(`TUNEPLANE_HOME=${home.home}\0`);
  return listProcesses().flatMap(({ pid }) =>
    commandLine(pid).includes('dist/server.js') && isOurs(pid) ? [pid] : [],
  );
}

test.skipIf(await lacks('Linux'))('commands that race start one server, which stops when told to', async () => {
  const site = Deployment.forTest();
  expect(await site.json('server status')).toMatchObject({ running: false, url: null, pid: null });
  const answers = await Promise.all([1, 2, 3, 4, 5].map(() => site.json('status')));
  const { url, pid } = await site.json('server status');
  expect(answers).toMatchObject(answers.map(() => ({ server: url, user: 'admin', role: 'admin' })));
  await expect.poll(() => serversOf(site)).toEqual([pid]);
  expect(statSync(site.home.state).mode & 0o777).toBe(0o700);
  await site.json('server stop');
  expect(serversOf(site)).toEqual([]);
});

test('in the foreground, the command answers once the server is up', async () => {
  const site = Deployment.forTest();
  const server = site.spawn('server start --foreground');
  let printed = '';
  server.stdout.on('data', (text) => {
    printed += text;
  });
  await expect.poll(() => printed).toContain('The server ');
  expect(printed).toContain('The server is running at');
});

test('a job finds a restarted server whose old port has been taken, and tells that port nothing', async () => {
  const site = Deployment.forTest();
  const runId = await site.start(`submit ${site.experiment(`trap 'echo goodbye; exit' TERM; ${FOREVER} & wait`)}`);
  await site.untilLogged(runId, 'ready');
  const { url } = site.address;
  await site.json('server stop');
  let connections = 0;
  const squatter = createServer((socket) => void socket.destroy(void connections++));
  await once(squatter.listen(Number(new URL(url).port), '127.0.0.1'), 'listening');
  onTestFinished(() => void squatter.close());

  expect((await site.json('job stop')).state).toBe('stopped');
  expect(site.address.url).not.toBe(url);
  expect(await site.log(runId)).toContain('goodbye');
  expect(connections).toBe(0);
});

test('a mistake in server.yaml is named with its line, at the start and after an edit', async () => {
  const site = Deployment.forTest();
  const spoil = () => writeFiles(site.home.home, { 'server.yaml': 'profiles:\n  h200:\n    gpus_per_nod: 8\n' });
  const refusal = {
    code: 'settings_invalid',
    message: expect.stringMatching(/server.yaml:3: .*Did you mean "gpus_per_node"/),
  };
  spoil();
  expect(await site.refusal('job ls')).toEqual(refusal);
  site.configure({});
  const runId = await site.start(`submit ${site.experiment(FOREVER)}`);
  spoil();
  expect(await site.refusal(`submit ${site.experiment('true')}`)).toEqual(refusal);
  expect((await site.json(`job stop ${runId}`)).state).toBe('stopped');
});

test('with no server.yaml there is a cpu profile, and settings come from the environment', async () => {
  const site = Deployment.forTest({}, { TUNEPLANE_ADMIN_USER: 'maria' });
  writeFiles(site.home.home, { 'server.yaml': '' });
  expect((await site.json('profiles'))[0]).toMatchObject({ name: 'cpu', is_default: true });
  expect((await site.json('status')).user).toBe('maria');
});

test('extra_env keeps what was typed, and a key that was left empty counts as absent', async () => {
  const site = Deployment.forTest();
  writeFiles(site.home.home, { 'server.yaml': 'hf_token:\nextra_env: {CUDA_VER: 12.10, MASK: 0022, FLAG: True}\n' });
  expect((await site.run(`submit ${site.experiment('echo $CUDA_VER $MASK $FLAG $HF_TOKEN')}`)).log).toMatch(
    /12.10 0022 True\n$/,
  );
});

test('wrong usage exits with 2 and no stack trace, as JSON if asked', async () => {
  const site = Deployment.forTest();
  expect(await site.refusal('job lgos')).toEqual({
    code: 'usage',
    message: expect.stringContaining('Did you mean logs?'),
  });
  expect(await site.tp('submit')).toEqual({
    code: 2,
    stdout: '',
    stderr: expect.stringMatching(/^error: missing required argument.*\n$/),
  });
  expect((await site.refusal('job logs')).message).toContain('You have no runs');
  expect((await site.tp('--help', { program: 'sf' })).stdout).toMatch(/^Usage: sf /);
});

test('a first start that breaks off does not keep the server from starting again', async () => {
  const site = Deployment.forTest();
  mkdirSync(site.home.secretKey, { recursive: true });
  await site.json('server start', {}, 1);
  rmdirSync(site.home.secretKey);
  expect(await site.json('server start')).toMatchObject({ running: true });
  expect(existsSync(join(site.home.state, 'founding.json'))).toBe(false);
});
