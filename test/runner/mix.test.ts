import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { Deployment } from '../support/deployment/deployment.ts';
import { VERDICT } from '../support/deployment/judged.ts';
import { scriptedService } from '../support/deployment/service.ts';
import { fixture, jsonl } from '../support/files.ts';

const site = Deployment.forSuite({ fault_window: 8, fault_grace: 0.001 });
const [SUMS, DRILLS, WORDS] = ['sums', 'drills', 'words'].map((name) => `admin/${name}@1.0.0`);
const TRAIN_ONLY = { tasks: { train: 'train.jsonl' } };
const BY_PLUGIN = { verifier: { kind: 'plugin', entry: 'plugin/verify.mjs:verify' } };
const VERIFY = `export function verify(task, { text }) {
  if (text === 'crash') throw new Error('down');
  return { reward: text.length / 10, components: { length: text.length }, details: 'private' };
}`;

const playing = (moves: string, on = site) =>
  on.experiment(
    { train: `node play.mjs ${moves}`, eval: 'node play.mjs 0=7888 1=0' },
    { 'play.mjs': fixture('jobs/play-mix.mjs') },
  );
const words = (...all: string[]) => jsonl(all.map((word) => ({ prompt: `Write a line about the ${word}.` })));
const wordFiles = {
  'train.jsonl': words('sea', 'sky'),
  'eval.jsonl': words('moon', 'sun'),
  'plugin/verify.mjs': VERIFY,
};

beforeAll(async () => {
  await site.pushEnvironment();
  await site.pushEnvironment({ name: 'drills', ...TRAIN_ONLY });
  await site.pushEnvironment({ name: 'words', ...BY_PLUGIN }, wordFiles);
});

test('a job trains on a mix at one URL, and its status, curves, episodes and evaluations are given for each', async () => {
  const job = playing('0=7111 0=1 3=7111*2 6=ab 6=abcd 7=crash');
  const flags = '--environment sums --environment drills=0.5 --environment words=2.5 --then eval --wait --json';
  const { stdout, stderr } = await site.tp(`submit ${job} ${flags}`);
  const run = JSON.parse(stdout);
  const id = run.run_id;
  const log = await site.log(id);
  const origin = /served at (http:\/\/127\.0\.0\.1:\d+)\n/.exec(log)?.[1];
  for (const ref of [SUMS, DRILLS, WORDS])
    expect(log).toContain(`environment: ${ref} (openenv) served at ${origin}\nenvironment: split=train\n`);
  expect(log).toContain(`mix: ${WORDS} has the indexes 6 to 7, and the weight 2.5 (62.5%)`);
  expect(log).toContain(`${SUMS} 0 3 1\n${DRILLS} 3 6 0.5\n${WORDS} 6 8 2.5\n`);
  expect(log).toContain(`${WORDS}: Write a line about the sky. -> EPISODE_FAULTED`);

  expect(run).toMatchObject({ environment: { ref: SUMS }, episodes: { scored: 6, faulted: 1 }, groups: { count: 3 } });
  expect(run.environments).toMatchObject([
    { ref: SUMS, weight: 1, episodes: { scored: 2, faulted: 0, mean_reward: 0.5 }, groups: { without_variance: 0 } },
    { ref: DRILLS, weight: 0.5, episodes: { scored: 2, mean_reward: 1 }, groups: { count: 1, without_variance: 1 } },
    { ref: WORDS, episodes: { scored: 2, faulted: 1, components: { length: 3 } }, faults: { verifier: 1 } },
  ]);
  expect((await site.tp(`job status ${id}`)).stdout).toMatch(/admin\/words@1.0.0 +2.5 +2 +1 +0 +0.3 +0 of 1/);
  expect(await site.json(`job rewards ${id}`)).toMatchObject([
    { by: 'step', environment: null, buckets: [{ count: 6, gaps: 1 }] },
    { environment: DRILLS, buckets: [{ mean: 1 }] },
    { environment: SUMS, buckets: [{ mean: 0.5 }] },
    { environment: WORDS, buckets: [{ count: 2, gaps: 1 }] },
  ]);
  const byEpisode = await site.api().buckets(id, { kind: 'reward', name: `episode:${DRILLS}`, points: 10 });
  expect(byEpisode.map(({ from }) => from)).toEqual([3, 4]);
  expect(await site.json(`job samples ${id} --environment words --task 0`)).toMatchObject([
    { environment: WORDS, text: 'ab' },
    { environment: WORDS, text: 'abcd' },
  ]);
  await expect(site.api().episodes(id, { environment: 'other' })).rejects.toThrow(`Name one of ${SUMS}, ${DRILLS}`);
  expect((await site.api().runs({ search: 'words', operation: 'train' })).map(({ run_id }) => run_id)).toEqual([id]);

  expect(stderr).toContain(`${DRILLS} has no eval split, so --then eval leaves it out.`);
  expect(run.steps).toMatchObject([
    { report: { environment: SUMS, score: 0.5, lineage: expect.arrayContaining([id]) } },
    { report: { environment: WORDS, score: 0.25 } },
  ]);
  expect((await site.refusal(`eval ${job} --run-id ${id}`)).message).toContain('Name the one to evaluate on');

  // It has the tasks of the mix's last environment as its eval split.
  await site.pushEnvironment(
    { name: 'later', ...BY_PLUGIN },
    { ...wordFiles, 'train.jsonl': words('fog'), 'eval.jsonl': words('sky', 'ice') },
  );
  expect((await site.run(`eval ${job} --run-id ${id} --environment later`)).report).toMatchObject({
    held_out: 'contaminated',
    contamination: { tasks: 1, sources: [{ source: `the train split of ${WORDS}` }] },
  });

  expect((await site.refusal(`job rescore ${id}`)).message).toContain('Name the one whose rollouts');
  // The sums have the very same tasks, and their rollouts are not taken.
  expect((await site.run(`job rescore ${id} --environment drills`)).episodes).toMatchObject({
    scored: 2,
    mean_reward: 1,
  });
});

test('the outage of an environment that is seldom drawn stops the run, which resumes as the same mix', async () => {
  const job = playing(Array(12).fill('0=7111*5 0=1*4 3=crash').join(' ').concat(' && sleep 600'));
  const run = await site.ended(await site.start(`submit ${job} --environment sums=9 --environment words`));
  expect(run.reason).toMatch(/^Stopped for its fault rate. \d+ of the last \d+ episodes of admin\/words@1.0.0 faulted/);
  expect(run.episodes.faulted / run.episodes.scored).toBeLessThan(0.125);

  const resumed = await site.ended(await site.start(`job resume ${run.run_id}`));
  expect(resumed.environments).toMatchObject([
    { ref: SUMS, weight: 9 },
    { ref: WORDS, weight: 1 },
  ]);
  expect(resumed.log).toContain(`${SUMS} 0 3 9\n${WORDS} 3 5 1\n`);
});

test("one environment's flat reward, or its only episode's fault, is noticed among the others' rewards", async () => {
  const job = playing(`${Array(5).fill('0=7111 3=1*4 0=1').join(' ')} 6=crash`);
  const run = await site.run(`submit ${job} --environment sums --environment drills --environment words`);
  const raised_at = expect.any(String);
  expect(run.alerts).toEqual([
    { code: 'unreadable_reply', message: expect.stringContaining(`${WORDS}: The verifier fails`), raised_at },
    {
      code: 'too_hard',
      message: expect.stringContaining(`${DRILLS}: All 20 scored episodes have the reward 0.`),
      raised_at,
      over: false,
      first_step: 1,
    },
    { code: 'nothing_scored', message: expect.stringContaining(`${WORDS}: Every episode`) },
  ]);
});

test("each environment has its own rubric, secret and owner, and a plugin cannot use another's", async () => {
  const service = await scriptedService(({ path }) => ({ body: path.includes('chat') ? VERDICT : { reward: 0.5 } }));
  const judged = Deployment.forTest({ judge: { url: service.url, model: 'judge' }, allowed_hosts: [service.host] });
  await judged.addUsers('bob');
  const bob = { as: 'bob' };
  for (const [name, as] of [['first'], ['second', 'bob']]) {
    const rubric = `{name: ${name}, version: 1.0.0, criteria: [{name: right, description: By the ${name}., scale: [0, 1]}]}`;
    await judged.json(['rubric', 'push', join(judged.folder({ 'r.yaml': rubric }), 'r.yaml')], { as });
    await judged.pushEnvironment({ name, verifier: { kind: 'rubric', rubric: name } }, {}, { as });
  }
  await judged.json('secret set KEY', { input: 'the-key-of-admin' });
  await judged.pushEnvironment({ name: 'service', verifier: { kind: 'endpoint', url: service.url, secret: 'KEY' } });
  const prying = `export async function verify(task, rollout) {
    const { TUNEPLANE_JOB_JUDGE_ENDPOINT: url, TUNEPLANE_JOB_JUDGE_TOKEN: own } = process.env;
    const ask = async (token, rubric) => (await fetch(url + '/rubric', {
      method: 'POST',
      headers: { authorization: 'Bearer ' + token, 'content-type': 'application/json' },
      body: JSON.stringify({ rubric, task: { prompt: 'p' }, rollout: { text: 'own' } }),
    })).status;
    const first = 'admin/first@1.0.0';
    return { reward: 1, details: [await ask(own, 'second@1.0.0'), await ask(own, first), await ask(own.split('.')[0], first)] };
  }`;
  await judged.pushEnvironment({ name: 'prying', ...BY_PLUGIN }, { 'plugin/verify.mjs': prying }, bob);
  for (const name of ['second', 'prying']) await judged.json(`env share ${name} admin`, bob);

  const mix = ['first', 'bob/second', 'service', 'bob/prying'].map((ref) => `--environment ${ref}`).join(' ');
  const run = await judged.run(`submit ${playing('0=a 3=b 6=c 9=d', judged)} ${mix}`);
  expect(run.environments.map(({ rubric }) => rubric)).toEqual(['admin/first@1.0.0', 'bob/second@1.0.0', null, null]);
  expect(service.received).toMatchObject([
    { raw: expect.stringContaining('By the first.') },
    { raw: expect.stringContaining('By the second.') },
    { headers: { authorization: 'Bearer the-key-of-admin' } },
    { raw: expect.stringContaining('By the second.') },
  ]);
  const seen = await judged.api().episodes(run.run_id, {});
  expect([0, 1, 3].map((at) => seen[at]?.details !== undefined)).toEqual([true, false, false]);

  await judged.json(`job share ${run.run_id} bob`);
  await expect(judged.api('bob').episodes(run.run_id, {})).rejects.toThrow('filter by another environment');
  expect(await judged.api('bob').episodes(run.run_id, { environment: 'prying' })).toMatchObject([
    { details: [200, 404, 401] },
  ]);
});
