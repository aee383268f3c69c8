import { once } from 'node:events';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { Deployment } from '../../support/deployment/deployment.ts';
import { completion, type Received, type Reply, scriptedService } from '../../support/deployment/service.ts';
import { attempt, expectAllToFault } from '../../support/episodes/attempts.ts';
import { Wire } from '../../support/episodes/served.ts';
import { environmentFiles } from '../../support/files.ts';
import { lacks } from '../../support/machine/needs.ts';

const KEY = 'sk-the-judges-own-key';
const RUBRIC = `name: helpful
version: 1.0.0
criteria:
  - {name: correct, description: It is right., weight: 3, scale: [0, 4]}
  - {name: clear, description: It is clear., scale: {min: 1, max: 5}}
`;
const BY_RUBRIC = { verifier: { kind: 'rubric', rubric: 'helpful' }, timeouts: { verify: 4 } };
const lacksPython = await lacks('python3');

const verdict = (correct: unknown = 4, clear: unknown = 1) =>
  JSON.stringify({
    criteria: [
      { name: 'correct', score: correct, reason: 'It says 7111.' },
      { name: 'clear', score: clear, reason: 'Terse.' },
    ],
  });
const says = (...args: Parameters<typeof completion>): Reply => ({ body: completion(...args) });
const replyIn = ({ body }: Received): string => JSON.parse(body.messages[1].content.split('\n')[1]).reply;

async function withJudge(answer: Parameters<typeof scriptedService>[0], options = {}) {
  const model = await scriptedService(answer);
  const site = Deployment.forTest(
    { judge: { url: `${model.url}/v1`, model: 'my-judge', ...options } },
    { TUNEPLANE_JUDGE_API_KEY: KEY },
  );
  const pushRubric = (content = RUBRIC) =>
    site.json(['rubric', 'push', join(site.folder({ 'r.yaml': content }), 'r.yaml')]);
  await pushRubric();
  await site.pushEnvironment(BY_RUBRIC);
  return { model, site, pushRubric };
}

test('a rubric is versioned data that can be listed, shown and tried', async () => {
  const { site, pushRubric, model } = await withJudge(() =>
    says(`Let me think.\n\`\`\`json\n${verdict(2, 5)}\n\`\`\``),
  );
  await pushRubric(RUBRIC.replace('1.0.0', '1.1.0'));
  await expect(pushRubric(RUBRIC.replace('weight: 3', 'weight: 2'))).rejects.toThrow('version_exists');
  await expect(pushRubric(RUBRIC.replace('[0, 4]', '[4, 0]'))).rejects.toThrow(
    'r.yaml:4: criteria.0.scale: the lowest',
  );
  expect(await site.json('rubric ls')).toMatchObject([{ ref: 'admin/helpful@1.1.0' }, { ref: 'admin/helpful@1.0.0' }]);
  expect((await site.tp('rubric show helpful')).stdout).toMatch(/correct +3 +0 to 4 +It is right./);
  expect((await site.tp('rubric try helpful --prompt Sum? --reply 7')).stdout).toMatch(
    /correct +2\/4 +3 +It says[\s\S]*Reward 0.625/,
  );
  expect(model.received).toMatchObject([
    { path: '/v1/chat/completions', headers: { authorization: `Bearer ${KEY}` }, body: { model: 'my-judge' } },
  ]);
});

test("a run pins its rubric, keeps each criterion's score and reason, and counts tokens, less what was cached", async () => {
  const { site, model, pushRubric } = await withJudge(async (_, earlier) => {
    if (earlier.length === 0) await pushRubric(RUBRIC.replace('1.0.0', '2.0.0').replace('weight: 3', 'weight: 1'));
    return says(verdict());
  });
  await site.pushEnvironment({ ...BY_RUBRIC, version: '2.0.0', timeouts: {} });
  await site.addUsers('bob');
  await site.json('env share sums bob');
  const run = await attempt(site, 'admin/sums', ['same', 'same', 'same', 'other'], { as: 'bob' });

  expect(run).toMatchObject({ outcomes: [0.75, 0.75, 0.75, 0.75], rubric: 'admin/helpful@1.0.0' });
  expect(run.judge).toEqual({
    model: 'my-judge',
    requests: 4,
    cached: 2,
    failed: 0,
    prompt_tokens: 200,
    completion_tokens: 20,
  });
  expect(model.received.map(replyIn).sort()).toEqual(['other', 'same']);
  expect(model.received[0]?.raw).toContain('7111');
  expect((await site.json(`job samples ${run.run_id}`))[0].details).toMatchObject({
    rubric: 'admin/helpful@1.0.0',
    criteria: [
      { name: 'correct', score: 4, reason: 'It says 7111.' },
      { name: 'clear', score: 1 },
    ],
  });
  expect(JSON.stringify(run)).not.toMatch(/7111\b|the-judges-own-key/);

  expect(run.episodes.components).toEqual({ correct: 1, clear: 0 });
  const [seenByBob] = await site.api('bob').episodes(run.run_id, {});
  expect(seenByBob?.components).toEqual({ correct: 1, clear: 0 });
  expect(JSON.stringify(seenByBob)).not.toMatch(/It says|Terse/);
});

test('every way in which the judge can fail is retried three times, and is then a fault', async () => {
  const failures: Record<string, Reply> = {
    timeout: 'hang',
    crash: 'crash',
    '5xx': { status: 503, body: 'The answer was 7111.' },
    garbage: { body: '<html>' },
    prose: says('It is quite good. 4/4.'),
    NaN: says(verdict('X').replace('"X"', 'NaN')),
    'missing field': says(JSON.stringify({ criteria: JSON.parse(verdict()).criteria.slice(1) })),
    'out of scale': says(verdict(5)),
    truncated: says(verdict(), { finish_reason: 'length' }),
    refused: says(null, { refusal: 'No.' }),
    [verdict(4, 5).replace('7111', 'so')]: says(`The reply says: ${verdict(4, 5).replace('7111', 'so')}`),
  };
  const { site, model } = await withJudge((request) => failures[replyIn(request)] ?? says(verdict()));
  const run = await expectAllToFault(site, 'sums', Object.keys(failures), 'judge');
  expect(model.received.map(replyIn).sort()).toEqual(
    Object.keys(failures)
      .flatMap((way) => [way, way, way])
      .sort(),
  );
  expect(run.judge).toMatchObject({ requests: 11, failed: 11 });
  expect(run.stored.find(({ text }) => text === 'out of scale')?.fault?.detail).toContain('not between 0 and 4');
});

test('Retry-After is honoured, a bad verdict is asked for again, and concurrency is limited', async () => {
  let [underWay, most] = [0, 0];
  const { site, model } = await withJudge(
    async (request, earlier) => {
      if (earlier.length === 0) return { status: 429, headers: { 'retry-after': '2' } };
      most = Math.max(most, ++underWay);
      await sleep(400);
      underWay -= 1;
      return says(replyIn(request) === '7' && !request.raw.includes('earlier attempt') ? 'Hmm.' : verdict());
    },
    { concurrency: 2 },
  );
  // Together they take longer than one may, so the clock must not run while they queue.
  const { outcomes } = await attempt(site, 'sums', [...'01234567']);
  expect(outcomes).toEqual(outcomes.map(() => 0.75));
  expect(most).toBe(2);
  const [limited, ...later] = model.received;
  expect(later.filter(({ at }) => at < (limited?.at ?? 0) + 1950).length).toBeLessThanOrEqual(1);
});

test.skipIf(lacksPython)(
  "a job reaches the judge with a token of its own, and never sees the judge's key",
  async () => {
    const { site, model } = await withJudge(({ raw }) => {
      if (raw.includes('wrong key')) return { status: 401, body: `Incorrect API key: ${KEY.slice(0, 14)}...` };
      return says(raw.includes('criteria') ? verdict() : 'Hello.');
    });
    const script = `import os, tuneplane
from tuneplane import judge
print(judge.chat([{"role": "user", "content": "Hi"}], model="a-dearer-one"))
print(judge.score("helpful@1.0.0", {"prompt": "Sum?"}, {"text": "7"})["reward"])
for ask in (lambda: judge.chat([{"role": "user", "content": "wrong key"}]), lambda: judge.score("helpful", {"prompt": ""}, {"text": ""})):
    try:
        ask()
    except tuneplane.Fault as fault:
        print(fault)
print(dict(os.environ))`;
    const { log } = await site.run(`submit ${site.experiment('python3 ask.py', { 'ask.py': script })}`);
    expect(log).toMatch(/Hello.\n0.75\n.*HTTP 401.*\n.*with its version/);
    expect(log).toContain(`'TUNEPLANE_JOB_JUDGE_ENDPOINT': '${site.address.url}/api/judge'`);
    expect(log).toContain("'TUNEPLANE_JOB_JUDGE_TOKEN': '***'");
    expect(log).not.toContain('sk-the');
    expect(model.received[0]?.body).toEqual({ model: 'my-judge', messages: [{ role: 'user', content: 'Hi' }] });
  },
);

for (const [file, source] of Object.entries({
  'v.py':
    'from tuneplane import judge\ndef verify(task, rollout):\n    try:\n        return judge.chat([{"role": "user", "content": "?"}]) == "yes"\n    except Exception:\n        return 0',
  'v.mjs':
    "import { judge } from 'tuneplane';\nexport const verify = () => judge.chat([{ role: 'user', content: '?' }]).then((word) => word === 'yes', () => 0);",
})) {
  test.skipIf(file === 'v.py' && lacksPython)(
    `a judge's outage or half answer faults the episode even though ${file} catches it`,
    async () => {
      const { site } = await withJudge((_, earlier) =>
        earlier.length < 3 ? { status: 500 } : says(earlier.length < 4 ? '<think>Perhaps' : 'yes'),
      );
      await site.pushEnvironment(
        { name: 'own', verifier: { kind: 'plugin', entry: `plugin/${file}:verify` } },
        { [`plugin/${file}`]: source },
      );
      await expectAllToFault(site, 'own', ['a', 'b'], 'judge');
      expect((await attempt(site, 'own', ['a'])).outcomes).toEqual([1]);
    },
  );
}

test("a plugin's rubric is its owner's, even if the submitter has one of that name", async () => {
  const { site } = await withJudge(() => says(verdict()));
  const plugin =
    "import { judge } from 'tuneplane';\nexport const verify = (task, rollout) => judge.score('helpful@1.0.0', task, rollout);";
  await site.pushEnvironment(
    { name: 'own', verifier: { kind: 'plugin', entry: 'plugin/v.mjs:verify' } },
    { 'plugin/v.mjs': plugin },
  );
  await site.addUsers('bob');
  await site.json('env share own bob');
  await site.json(['rubric', 'push', join(site.folder({ r: RUBRIC.replace('weight: 3', 'weight: 99') }), 'r')], {
    as: 'bob',
  });
  expect((await attempt(site, 'admin/own', ['a'], { as: 'bob' })).outcomes).toEqual([0.75]);
});

test('a rubric that a plugin names stays with a run during which it is removed, and with no later one', async () => {
  const { site } = await withJudge(async (_, earlier) => {
    if (earlier.length === 0) await site.api().remove({ kind: 'rubric', ref: 'helpful' });
    return says(verdict());
  });
  const plugin = `import { judge } from 'tuneplane';
const score = (task, rollout) => judge.score('helpful@1.0.0', task, rollout);
export const verify = (task, rollout) => score(task, rollout).then(() => score(task, rollout));`;
  await site.pushEnvironment(
    { name: 'own', verifier: { kind: 'plugin', entry: 'plugin/v.mjs:verify' } },
    { 'plugin/v.mjs': plugin },
  );
  expect((await attempt(site, 'own', ['a'])).outcomes).toEqual([0.75]);
  expect(JSON.stringify(await attempt(site, 'own', ['a']))).toContain('admin/helpful@1.0.0 was removed');
});

test('a run is not resumed once its rubric is no longer shared with the owner of its environment', async () => {
  const { site } = await withJudge(() => says(verdict()));
  const bob = { as: 'bob' };
  await site.addUsers('bob');
  await site.json('rubric share helpful bob');
  await site.pushEnvironment({ verifier: { kind: 'rubric', rubric: 'admin/helpful' } }, {}, bob);
  const { run_id } = await site.json(`submit ${site.experiment('false')} --environment sums`, bob);
  await expect.poll(async () => (await site.api().run(run_id)).state).toBe('failed');
  await site.api().share({ kind: 'rubric', ref: 'helpful', add: [], remove: ['bob'] });
  expect((await site.refusal(`job resume ${run_id}`, bob)).message).toContain('no longer shared with bob');
});

test('a request that ran out of time in the queue does not fail a later one like it', async () => {
  const { site, model } = await withJudge(() => sleep(1500, says(verdict())), { concurrency: 1 });
  const score = (text: string, timeout_s: number) =>
    site.api().scoreByRubric({ rubric: 'helpful', task: { prompt: '' }, rollout: { text }, timeout_s });
  const first = score('first', 100);
  await expect.poll(() => model.received, { interval: 10 }).toHaveLength(1);
  await expect(score('second', 0.2)).rejects.toThrow('its turn did not come');
  expect(await Promise.all([first, score('second', 100)])).toMatchObject([{ reward: 0.75 }, { reward: 0.75 }]);
});

test('"env serve" scores a rubric through its author\'s login', async () => {
  const { site } = await withJudge(() => says(verdict()));
  const server = site.spawn(['env', 'serve', site.folder(environmentFiles(BY_RUBRIC)), '--json']);
  try {
    const wire = await Wire.connect(`${JSON.parse(String((await once(server.stdout, 'data'))[0])).url}/ws`);
    await wire.reset();
    expect((await wire.say('7111')).data.reward).toBe(0.75);
  } finally {
    server.kill('SIGINT');
    await once(server, 'close');
  }
});
