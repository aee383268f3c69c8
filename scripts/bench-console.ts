// How long Chromium takes to open each view of a huge run and of a small one. Both are real jobs on a fresh server.
import { execFile } from 'node:child_process';
import { mkdir, writeFile } from 'node:fs/promises';
import { cpus, tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { chromium, type Page } from 'playwright-core';
import { withTemporaryFolder } from '../src/files/trees.ts';

/** Each episode comes with ten log lines and ten metric points. */
const EPISODES = { small: 100, large: 100_000 };
const ROUNDS = 9;
/** Each view's address for a run, and what is on the page once it has opened. */
const VIEWS: Record<string, [path: (id: string) => string, content: string]> = {
  'row in the list': [(id) => `/runs?search=${id}`, '.sparkline'],
  charts: [(id) => `/runs/${id}`, '.charts figure:last-child canvas'],
  rollouts: [(id) => `/runs/${id}/rollouts`, '.turn'],
  "a step's rollouts": [(id) => `/runs/${id}/rollouts?step_from=9&step_to=9`, '.turn'],
  log: [(id) => `/runs/${id}/log`, '.line'],
};
const JOB = `import { EnvironmentClient, report } from 'tuneplane';
const environment = await EnvironmentClient.connect();
for (let episode = 0; episode < Number(process.argv[2]); episode++) {
  await environment.reset({ index: 0, train_step: Math.floor(episode / 10) });
  await environment.reply(Math.random() < 0.5 ? '4' : '5');
  for (let step = episode * 5; step < episode * 5 + 5; step++) report.log({ loss: Math.random(), kl: Math.random() }, step);
  console.log(Array(10).fill(\`episode \${episode}: a line about as long as those that a trainer prints as it goes\`).join('\\n'));
}
environment.close();`;
const MANIFEST = {
  name: 'bench',
  version: '1.0.0',
  tasks: { train: 'train.jsonl' },
  verifier: { kind: 'plugin', entry: 'builtin:number' },
};

interface Timing {
  openMs: number;
  /** The longest that the server took to answer. */
  requestMs: number;
}

await withTemporaryFolder(tmpdir(), async (dir) => {
  const project = join(dir, 'project');
  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith('TUNEPLANE_'));
  const env = { ...Object.fromEntries(inherited), TUNEPLANE_HOME: join(dir, 'home') };
  const tp = async (...words: string[]) =>
    JSON.parse(
      (await promisify(execFile)(resolve('bin/tp'), [...words, '--json'], { cwd: project, env, maxBuffer: 2 ** 28 }))
        .stdout,
    );

  await mkdir(join(project, 'tasks'), { recursive: true });
  await writeFile(join(project, 'tuneplane.yaml'), 'name: bench\n');
  await writeFile(join(project, 'tasks/environment.yaml'), JSON.stringify(MANIFEST));
  await writeFile(join(project, 'tasks/train.jsonl'), '{"prompt": "What is 2 + 2?", "answer": 4}\n');
  try {
    await tp('env', 'push', 'tasks');
    await tp('new', 'job');
    await writeFile(join(project, 'experiments/job/job.mjs'), JOB);
    const submit = async (episodes: number): Promise<string> =>
      (await tp('submit', 'job', '--environment', 'bench', '--set', `train=node job.mjs ${episodes}`, '--wait')).run_id;
    const [small, large] = [await submit(EPISODES.small), await submit(EPISODES.large)];
    await compare((await tp('console')).url, small, large);
  } finally {
    await tp('server', 'stop');
  }
});

async function compare(link: string, small: string, large: string): Promise<void> {
  const browser = await chromium.launch({
    executablePath: '/usr/bin/chromium',
    args: ['--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'],
  });
  const page = await browser.newPage({ baseURL: new URL(link).origin });
  await page.goto(link);
  await page.locator('table').waitFor();
  const results: Record<string, object> = {};
  for (const [view, [path, content]] of Object.entries(VIEWS)) {
    const times: [Timing[], Timing[]] = [[], []];
    // In turns, so that whatever else the machine does falls on both alike.
    for (let round = 0; round < ROUNDS; round++)
      for (const [size, id] of [small, large].entries()) times[size]?.push(await timeToOpen(page, path(id), content));
    const medians = (of: keyof Timing) =>
      times.map((all) => Math.round(all.map((one) => one[of]).sort((a, b) => a - b)[ROUNDS >> 1] ?? 0));
    const [smallMs = 0, largeMs = 0] = medians('openMs');
    const ratio = Number((largeMs / smallMs).toFixed(2));
    results[view] = {
      'small ms': smallMs,
      'large ms': largeMs,
      ratio,
      'slowest request ms': medians('requestMs').join(', '),
    };
  }
  console.log(`${cpus().length} x ${cpus()[0]?.model}, Chromium ${browser.version()}. Medians of ${ROUNDS}.`);
  console.table(results);
  const search = await timeToOpen(page, `/runs/${large}/log?search=absent`, '.empty');
  console.log(`Searching the whole large log: ${Math.round(search.openMs)} ms`);
  await browser.close();
}

/** By the page's own clock, which starts with the navigation. */
async function timeToOpen(page: Page, path: string, content: string): Promise<Timing> {
  await page.goto(path, { waitUntil: 'commit' });
  return page.evaluate(`new Promise((resolve) => {
    const waits = () => performance.getEntriesByType('resource').map((one) => one.responseStart - one.requestStart);
    const look = () =>
      document.querySelector(${JSON.stringify(content)}) &&
      resolve({ openMs: performance.now(), requestMs: Math.max(...waits()) });
    new MutationObserver(look).observe(document, { childList: true, subtree: true });
    look();
  })`);
}
