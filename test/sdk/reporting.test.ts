import { execFile } from 'node:child_process';
import { cpSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { describe, expect, test } from 'vitest';
import type { MetricPoint } from '../../src/contract/api/runs.ts';
import { INSTALL_ROOT } from '../../src/installation/installation.ts';
import { isAlive } from '../../src/isolation/process-table.ts';
import { Deployment } from '../support/deployment/deployment.ts';
import { fixture, folderOf } from '../support/files.ts';
import { lacks } from '../support/machine/needs.ts';

const lacksPython = await lacks('python3');
const LANGUAGES = [
  {
    run: 'python3',
    file: 'report.py',
    oneLine: `python3 -c 'from tuneplane import report; import time; report.log({"a": 1}); time.sleep(600)'`,
  },
  {
    run: 'node',
    file: 'report.mjs',
    oneLine: `node -e 'import("tuneplane").then(({ report }) => report.log({ a: 1 })); setTimeout(() => {}, 6e5)'`,
  },
];

for (const { run: program, file, oneLine } of LANGUAGES) {
  describe.skipIf(program === 'python3' && lacksPython)(`reporting from ${program}`, () => {
    const site = Deployment.forSuite({ hf_token: 'hf_hush' });
    const submit = `submit ${site.experiment(`${program} use-${file}`, { [`use-${file}`]: fixture(`jobs/${file}`) })}`;

    test('keeps every point as it was logged, survives nonsense, and needs no finish', async () => {
      const run = await site.run(submit);
      expect(run.log).toMatch(/enabled true[\s\S]*went on/i);
      expect(run).toMatchObject({ hparams: { lr: 0.2, layers: [1, 2], key: '***' }, alerts: [] });
      expect(
        (await site.json('job metrics')).map(({ key, step, value }: MetricPoint) => `${key} ${step} ${value}`),
      ).toEqual([
        ...['loss 0 1', 'reward/mean 0 3', 'loss 1 NaN', 'loss 9 Infinity', 'gap 9 -Infinity'],
        ...['loss 3 2', 'loss 3 3', 'eval/=loss 3 1'],
      ]);
      expect(await site.json('job samples')).toMatchObject([{ step: 3, sample: { prompt: 'Hi', response: 'Hello' } }]);

      expect((await site.tp('job metrics --key loss')).stdout).toMatch(
        /^loss: Infinity at step 9 \(5 points\)\n *Infinity │ +×\n +NaN │ +×\n +3 │ +•/,
      );
      await site.json('job metrics --csv -o points.csv');
      expect(readFileSync(join(site.project, 'points.csv'), 'utf8')).toMatch(
        /^key,step,value,time\nloss,0,1,[\d.]+\n.*\nloss,1,NaN,/,
      );
    });

    test('arrives while the job runs', async () => {
      const runId = await site.start(`submit ${site.experiment(oneLine)}`);
      await expect.poll(() => site.api().metrics(runId, { key: 'a' })).toMatchObject([{ step: 0, value: 1 }]);
      await site.json('job stop');
      expect(await site.api().metrics(runId, { key: 'a' })).toHaveLength(1);
    });

    test('does nothing with ingest off, and the job still ends properly', async () => {
      site.configure({ ingest: false });
      expect((await site.run(submit)).log).toMatch(/enabled false\nwent on\n$/i);
      expect(await site.json('job metrics')).toEqual([]);
    });
  });
}

describe.skipIf(lacksPython)('in Python', () => {
  test('100,000 points and lines are each stored once, though the server is killed three times', async () => {
    const site = Deployment.forTest();
    const { run_id: runId, out_dir: out } = await site.json(
      `submit ${site.experiment('python3 flood.py', { 'flood.py': fixture('jobs/flood.py') })}`,
    );
    const reached = (quarter: number) =>
      expect.poll(() => existsSync(join(out, `reached-${quarter}`)), { interval: 5 }).toBe(true);
    const go = (quarter: number) => writeFileSync(join(out, `go-${quarter}`), '');
    const kill = async () => {
      const { address } = site;
      process.kill(address.pid, 'SIGKILL');
      await expect.poll(() => isAlive(address), { interval: 5 }).toBe(false);
    };

    await reached(1);
    await kill();
    go(1);
    await reached(2);
    await site.json('server start');
    go(2);
    // This time it dies in the middle of taking in the backlog.
    await expect.poll(() => site.api().metrics(runId, { after: 30_000, limit: 1 }), { interval: 5 }).toHaveLength(1);
    await kill();
    await reached(3);
    await site.json('server start');
    go(3);
    await reached(4);
    await kill();
    go(4);
    await expect.poll(() => existsSync(join(site.home.runs, runId, 'exit.json'))).toBe(true);
    await site.json('server start');

    const run = await site.ended(runId);
    const steps = Array.from({ length: 100_000 }, (_, step) => step);
    expect(run).toMatchObject({ state: 'succeeded', alerts: [] });
    expect(run.log.match(/^line .*/gm)?.join()).toBe(steps.map((step) => `line ${step}`).join());
    const points: MetricPoint[] = await site.json('job metrics');
    expect(points.map(({ step, value }) => `${step}:${value}`).join()).toBe(
      steps.map((step) => `${step}:${step / 2}`).join(),
    );
  });

  test('forked workers each report for themselves', async () => {
    const site = Deployment.forTest();
    const script = `import multiprocessing
from tuneplane import report
report.log({"a": -1}, step=0)
with multiprocessing.get_context("fork").Pool(3) as pool:
    pool.starmap(report.log, [({"a": n}, n) for n in range(30)])`;
    await site.run(`submit ${site.experiment('python3 forks.py', { 'forks.py': script })}`);
    const values = (await site.json('job metrics')).map(({ value }: MetricPoint) => value);
    expect(values.sort((a: number, b: number) => a - b)).toEqual(Array.from({ length: 31 }, (_, n) => n - 1));
  });

  test('a record that found room for only its start does not spoil the next', async () => {
    const site = Deployment.forTest();
    const script = `import resource
from tuneplane import report
resource.setrlimit(resource.RLIMIT_FSIZE, (20, resource.RLIM_INFINITY))
report.log({"a": 1})
resource.setrlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
report.log({"a": 2})`;
    const run = await site.run(`submit ${site.experiment('python3 -B cut.py', { 'cut.py': script })}`);
    expect(run.alerts).toMatchObject([{ code: 'records_dropped' }]);
    expect(await site.json('job metrics')).toMatchObject([{ value: 2 }]);
  });

  test('the package installs with pip, and outside a job does nothing', async () => {
    const dir = folderOf({ 'use.py': fixture('jobs/report.py') });
    cpSync(join(INSTALL_ROOT, 'python'), join(dir, 'source'), { recursive: true });
    const python = (...args: string[]) =>
      promisify(execFile)('python3', args, { cwd: dir, env: { ...process.env, PYTHONPATH: 'installed' } });
    await python('-m', 'pip', 'install', '--quiet', '--target', 'installed', './source');
    expect(await python('use.py')).toMatchObject({ stdout: 'enabled False\nwent on\n', stderr: '' });
  });
});
