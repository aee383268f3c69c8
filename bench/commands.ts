// How long commands keep their user waiting, on a running server, against Node's own start.

import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { dirname } from 'node:path';
import { promisify } from 'node:util';
import { detectRuntime } from '../src/isolation/runtime.ts';
import { type Finding, inTurns, median, timeMs } from './measure.ts';
import { type Site, TP, withSite } from './site.ts';
import { pushSums } from './sums.ts';

const ROUNDS = 21;
const FIRST_LINE = 'the job has begun';

export function commands(): Promise<Finding[]> {
  return withSite(async (site) => {
    await pushSums(site);
    // As in a virtual environment. A shim, such as pyenv's, would add its own start to that of Python.
    site.env.PATH = `${dirname((await detectRuntime([])).python?.executable ?? '/usr/bin/python3')}:${site.env.PATH}`;
    const options = { cwd: site.project, env: site.env };
    await site.write({ 'experiments/job/config.yaml': `train: echo ${FIRST_LINE}\n` });
    await promisify(execFile)('git', ['init', '--quiet'], options);
    const node = (...args: string[]) => timeMs(() => promisify(execFile)(process.execPath, args, options));
    const times = await inTurns(ROUNDS, {
      submit: () => timeToFirstLine(site),
      bare: () => node('-e', '0'),
      list: () => node(TP, 'job', 'ls'),
    });
    const peer: Finding['peer'] = ['`node -e 0`', median(times.bare)];
    const unit = 'ms';
    return [
      { work: "`tp submit` to the job's first line", unit, ours: median(times.submit), peer, target: ['at most', 12] },
      { work: '`tp job ls`', unit, ours: median(times.list), peer, target: ['at most', 3] },
    ];
  });
}

/** Until `tp` prints it. By then the job is confined and its environment is served. */
async function timeToFirstLine(site: Site): Promise<number> {
  const started = performance.now();
  const tp = spawn(process.execPath, [TP, 'submit', 'job', '--environment', 'sums', '--wait'], {
    cwd: site.project,
    env: site.env,
    stdio: ['ignore', 'pipe', 'ignore'],
  });
  let [printed, tookMs] = ['', 0];
  tp.stdout.on('data', (text) => {
    printed += text;
    if (printed.includes(FIRST_LINE)) tookMs ||= performance.now() - started;
  });
  const [code] = await once(tp, 'close');
  if (code !== 0 || !tookMs) throw new Error(`The job failed: ${printed}`);
  return tookMs;
}
