// What `tp env push` costs at 100,000 and 1,000,000 tasks, each time on a fresh server. Linux only, as it reads /proc.
import { execFile } from 'node:child_process';
import { createWriteStream, readFileSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { cpus, tmpdir } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { promisify } from 'node:util';
import { withTemporaryFolder } from '../src/files/trees.ts';
import { resourceUse } from '../src/isolation/process-table.ts';

const SIZES = [100_000, 1_000_000];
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

const results = [];
for (const size of SIZES) results.push(await withTemporaryFolder(tmpdir(), (dir) => measure(size, dir)));
const [small, large] = results;
console.log(`${cpus().length} x ${cpus()[0]?.model}, Node ${process.version}`);
console.table(results);
if (small && large) {
  const ratio = (key: 'seconds' | 'server CPU s') => (large[key] / small[key]).toFixed(1);
  console.log(`Time ratio: ${ratio('seconds')} (target: at most 12). Server CPU ratio: ${ratio('server CPU s')}`);
  console.log(`Peak memory of the server and tp: ${large['server MB'] + large['tp MB']} MB (target: under 1000)`);
}

async function measure(size: number, dir: string) {
  const folder = join(dir, 'environment');
  await writeEnvironment(folder, size);
  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith('TUNEPLANE_'));
  const env = { ...Object.fromEntries(inherited), TUNEPLANE_HOME: join(dir, 'home') };
  const tp = (...words: string[]) =>
    promisify(execFile)(process.execPath, ['--import', REPORT_PEAK, 'bin/tp', ...words, '--json'], { env });
  try {
    await tp('env', 'ls');
    const { pid } = JSON.parse((await tp('server', 'status')).stdout);
    const cpuSeconds = () => resourceUse(pid)?.cpuSeconds ?? Number.NaN;
    const [cpuBefore, started] = [cpuSeconds(), performance.now()];
    const { stdout, stderr } = await tp('env', 'push', folder);
    const seconds = (performance.now() - started) / 1000;
    const { splits, warnings } = JSON.parse(stdout);
    return {
      tasks: splits.train + splits.eval,
      seconds: Number(seconds.toFixed(1)),
      'server CPU s': Number((cpuSeconds() - cpuBefore).toFixed(1)),
      'server MB': megabytes(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))),
      'tp MB': megabytes(/peak (\d+)/.exec(stderr)),
      [`warnings (${REWORDED} planted)`]: warnings.length,
    };
  } finally {
    await tp('server', 'stop');
  }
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

function megabytes(kibibytes: RegExpExecArray | null): number {
  return Math.round((Number(kibibytes?.[1]) * 1024) / 1e6);
}
