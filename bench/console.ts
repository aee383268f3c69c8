// How long Chromium takes to open each view of a huge run and of a small one. Both are real jobs on a fresh server.
import { chromium, type Page } from 'playwright-core';
import { type Finding, inTurns, median } from './measure.ts';
import { withSite } from './site.ts';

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

export function consoleViews(): Promise<Finding[]> {
  return withSite(async (site) => {
    await site.write({
      'tasks/environment.yaml': JSON.stringify(MANIFEST),
      'tasks/train.jsonl': '{"prompt": "What is 2 + 2?", "answer": 4}\n',
      'experiments/job/job.mjs': JOB,
    });
    await site.tp('env', 'push', 'tasks');
    const submit = async (episodes: number) =>
      (await site.tp('submit', 'job', '--environment', 'bench', '--set', `train=node job.mjs ${episodes}`, '--wait'))
        .run_id;
    const [small, large] = [await submit(EPISODES.small), await submit(EPISODES.large)];
    return compare((await site.tp<{ url: string }>('console')).url, small, large);
  });
}

async function compare(link: string, small: string, large: string): Promise<Finding[]> {
  const browser = await chromium.launch({
    executablePath: '/usr/bin/chromium',
    args: ['--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'],
  });
  const page = await browser.newPage({ baseURL: new URL(link).origin });
  await page.goto(link);
  await page.locator('table').waitFor();
  const findings: Finding[] = [];
  for (const [view, [path, content]] of Object.entries(VIEWS)) {
    const times = await inTurns(ROUNDS, {
      small: () => timeToOpen(page, path(small), content),
      large: () => timeToOpen(page, path(large), content),
    });
    findings.push({
      work: `Console, a large run: ${view}`,
      unit: 'ms',
      ours: median(times.large),
      peer: ['a small run', median(times.small)],
    });
  }
  const searchMs = await timeToOpen(page, `/runs/${large}/log?search=absent`, '.empty');
  await browser.close();
  return [...findings, { work: 'Console, a large run: searching its whole log', unit: 'ms', ours: searchMs }];
}

/** By the page's own clock, which starts with the navigation. */
async function timeToOpen(page: Page, path: string, content: string): Promise<number> {
  await page.goto(path, { waitUntil: 'commit' });
  return page.evaluate(`new Promise((resolve) => {
    const look = () => document.querySelector(${JSON.stringify(content)}) && resolve(performance.now());
    new MutationObserver(look).observe(document, { childList: true, subtree: true });
    look();
  })`);
}
