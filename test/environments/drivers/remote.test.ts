import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { expect, onTestFinished, test } from 'vitest';
import { Deployment } from '../../support/deployment/deployment.ts';
import { fixture } from '../../support/files.ts';
import { lacks } from '../../support/machine/needs.ts';
import { virtualEnvironment } from '../../support/machine/python.ts';

const site = Deployment.forSuite({ allowed_hosts: ['127.0.0.1'] });
const QUIET = { HF_HUB_DISABLE_TELEMETRY: '1', GRADIO_ANALYTICS_ENABLED: 'False' };
const manifestOf = (name: string, url: unknown) => ({ name, version: '1.0.0', protocol: 'openenv-remote', url });
const folderOf = (name: string, url: unknown) =>
  site.folder({ 'environment.yaml': JSON.stringify(manifestOf(name, url)) });
// Nothing connects to these two: the jobs only print their variables.
const URLS = { train: 'http://127.0.0.1:9/for-training', eval: 'http://127.0.0.1:9/held-out' };

test.skipIf(await lacks('python3.10 or later'))("a job plays against OpenEnv's reference server", async () => {
  const env = await virtualEnvironment('openenv==0.10.0');
  const server = spawn('python3', [join(import.meta.dirname, '../../fixtures/peers', 'reference_server.py')], {
    env: { ...process.env, ...env, ...QUIET },
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  onTestFinished(() => void server.kill());
  const [url] = await once(createInterface(server.stdout), 'line');
  await site.json(['env', 'push', folderOf('echo', url)]);

  const experiment = site.experiment('python3 play.py', { 'play.py': fixture('jobs/play_remote.py') });
  const quiet = Object.entries(QUIET).map(([name, value]) => `--env-var ${name}=${value}`);
  const run = await site.run(`submit ${experiment} --environment echo ${quiet.join(' ')}`, { env });
  expect(run.log).toContain(
    `environment: admin/echo@1.0.0 (openenv-remote) served at ${url}\nenvironment: split=train\n`,
  );
  expect(run.log).toContain(`${url} gave the reward 5.0`);
  expect(run.log).toContain('The remote service keeps this split, and Trainplane does not.');
  expect((await site.tp('job status')).stdout).toContain('The remote service keeps this split');
  expect(run.episodes.scored).toBe(0);
});

test("each operation gets its own split's URL, and nothing shows it the other", async () => {
  await site.addUsers('bob');
  await site.json(['env', 'push', folderOf('both', URLS), '--public']);
  const experiment = site.experiment('env');
  const training = await site.run(`submit ${experiment} --environment admin/both`, { as: 'bob' });
  expect(training.log).toContain(`\nTUNEPLANE_JOB_ENVIRONMENT_URL=${URLS.train}\n`);
  expect(training.log).toContain(`\nSTARFORGE_ENVIRONMENT_URL=${URLS.train}\n`);
  const seen = [
    training,
    await site.json('env show admin/both', { as: 'bob' }),
    await site.json('env ls', { as: 'bob' }),
  ];
  expect(JSON.stringify(seen)).not.toContain('held-out');

  const evaluation = await site.run(`eval ${experiment} --environment both`);
  expect(evaluation.log).toContain(`\nTUNEPLANE_JOB_ENVIRONMENT_URL=${URLS.eval}\n`);
  expect(evaluation.log).not.toContain('for-training');
});

test('one URL has no eval split, and two that are the same are refused', async () => {
  await site.json(['env', 'push', folderOf('single', URLS.train)]);
  const refusal = await site.refusal(`eval ${site.experiment('true')} --environment single`);
  expect(refusal.code).toBe('split_not_declared');
  const twice = folderOf('twice', { train: 'https://Envs.example/calc', eval: 'https://envs.example:443/calc/' });
  expect((await site.refusal(['env', 'push', twice])).code).toBe('split_overlap');
});
