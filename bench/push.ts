// What `tp env push` costs at 100,000 and 1,000,000 tasks, each time on a fresh server.
import { execFile } from 'node:child_process';
import { createWriteStream } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { promisify } from 'node:util';
import { type Finding, peakMegabytesOf } from './measure.ts';
import { type Site, TP, withSite } from './site.ts';

const EVAL_SHARE = 0.1;
const REWORDED = 20;
const WORDS_IN_A_TASK = 40;
const VOCABULARY = 20_000;
const MANIFEST = {
  name: 'bench',
  version: '1.0.0',
  tasks: { train: 'train.jsonl', eval: 'eval.jsonl' },
  verifier: { kind: 'plugin', entry: 'builtin:number' },
};
const REPORT_PEAK = `data:text/javascript,process.on('exit', () => console.error('peak', process.resourceUsage().maxRSS))`;

export async function push(): Promise<Finding[]> {
  const small = await withSite((site) => measure(site, 100_000));
  const large = await withSite((site) => measure(site, 1_000_000));
  const work = 'Push of 1,000,000 tasks';
  return [
    { work, unit: 's', ours: large.seconds, peer: ['100,000', small.seconds], target: ['at most', 12] },
    {
      work: `${work}, peak memory of the server and \`tp\``,
      unit: 'MB',
      ours: large.megabytes,
      target: ['at most', 1000],
    },
    { work: `${work}, ${REWORDED} near-duplicates planted`, unit: 'found', ours: large.warnings },
  ];
}

async function measure(site: Site, size: number) {
  const folder = join(site.project, 'environment');
  await writeEnvironment(folder, size);
  await site.tp('server', 'start');
  const started = performance.now();
  const args = ['--import', REPORT_PEAK, TP, 'env', 'push', folder, '--json'];
  const { stdout, stderr } = await promisify(execFile)(process.execPath, args, { env: site.env });
  return {
    seconds: (performance.now() - started) / 1000,
    megabytes: peakMegabytesOf(site.address.pid) + (Number(/peak (\d+)/.exec(stderr)?.[1]) * 1024) / 1e6,
    warnings: JSON.parse(stdout).warnings.length as number,
  };
}

/** The first eval tasks are training tasks with another opening word. */
async function writeEnvironment(folder: string, size: number): Promise<void> {
  await mkdir(folder);
  await writeFile(join(folder, 'environment.yaml'), JSON.stringify(MANIFEST));
  const trainSize = size * (1 - EVAL_SHARE);
  function* rows(from: number, to: number): Generator<string> {
    for (let n = from; n < to; n++) {
      const isReworded = n >= trainSize && n < trainSize + REWORDED;
      const words = isReworded ? wordsOf(n - trainSize).with(0, 'Suppose') : wordsOf(n);
      const question = `Solve this problem step by step. ${words.join(' ')}. How many are there?`;
      yield `${JSON.stringify({ question, answer: n })}\n`;
    }
  }
  await pipeline(rows(0, trainSize), createWriteStream(join(folder, 'train.jsonl')));
  await pipeline(rows(trainSize, size), createWriteStream(join(folder, 'eval.jsonl')));
}

/** Seeded by the task, and with a few words far more common than the rest, as in prose. */
function wordsOf(task: number): string[] {
  let state = task;
  return Array.from({ length: WORDS_IN_A_TASK }, () => {
    state = Math.imul(state ^ (state >>> 15), 0x2c1b3c6d) + task + 1;
    const rank = Math.floor(VOCABULARY ** ((Math.imul(state ^ (state >>> 12), 0x297a2d39) >>> 0) / 2 ** 32));
    return [...String(rank)].map((digit) => 'kamitosurenoladebifu'.slice(2 * Number(digit)).slice(0, 2)).join('');
  });
}
