import { describe, expect, test } from 'vitest';
import { Deployment } from '../../support/deployment/deployment.ts';
import { scriptedService } from '../../support/deployment/service.ts';
import { attempt } from '../../support/episodes/attempts.ts';
import { errorFrame, serve } from '../../support/episodes/served.ts';
import { jsonl } from '../../support/files.ts';
import { lacks } from '../../support/machine/needs.ts';

const lacksPython = await lacks('python3');
const FAULTED = errorFrame('EPISODE_FAULTED');

/** The episode that one reply leaves, with this source as the verifier. */
async function episodeOf(language: 'py' | 'mjs', source: string, reply: string, manifest: object = {}, files = {}) {
  const verifier = { kind: 'plugin', entry: `plugin/v.${language}:verify` };
  const { connect, episodes } = await serve({ verifier, ...manifest }, { [`plugin/v.${language}`]: source, ...files });
  const wire = await connect();
  await wire.reset();
  const frame = await wire.say(reply);
  expect(episodes).toHaveLength(1);
  return { ...episodes[0], frame };
}

const WORST = { unreadable_reply: 'worst' };
const python = (...lines: string[]) =>
  `import os, re, socket, time, tuneplane\ndef verify(task, rollout):\n${lines.map((line) => `    ${line}\n`).join('')}`;
const EVALUATES = python('return int(rollout["text"]) == task["answer"]');

describe.skipIf(lacksPython)('a reply that breaks a plugin', () => {
  test('stays a fault, and is marked as unreadable', async () => {
    const episode = await episodeOf('py', EVALUATES, '8 +');
    expect(episode).toMatchObject({ frame: FAULTED, reward: null, unreadable: true, fault: { source: 'verifier' } });
  });

  test.each([
    ['raises', EVALUATES],
    ['wants a box', python('return int(re.search(r"boxed{(.*)}", rollout["text"])[1]) == task["answer"]')],
    ['returns nothing', python('if rollout["text"].isdigit(): return int(rollout["text"]) == task["answer"]')],
    ['dies', python('return int(rollout["text"]) == task["answer"] if rollout["text"].isdigit() else os._exit(1)')],
    [
      'hangs',
      python('return int(rollout["text"]) == task["answer"] if rollout["text"].isdigit() else time.sleep(600)'),
    ],
  ])('gets the worst reward if the manifest says so, where the plugin %s', async (_, source) => {
    const episode = await episodeOf('py', source, '8 +', { ...WORST, reward_range: [-2, 1], timeouts: { verify: 3 } });
    expect(episode).toMatchObject({ frame: { data: { reward: -2 } }, status: 'scored', reward: -2, unreadable: true });
  });

  test('is found with a form that only the plugin knows, once it has scored a reply to the task', async () => {
    const verifier = { kind: 'plugin', entry: 'plugin/v.py:verify' };
    const source = python('return int(rollout["text"].split("RESULT")[1]) == task["answer"]');
    const wire = await (await serve({ verifier, ...WORST }, { 'plugin/v.py': source })).connect();
    const frames = [];
    for (const reply of ['RESULT 8 +', 'RESULT 9', 'RESULT 8 +'])
      frames.push(await wire.reset().then(() => wire.say(reply)));
    expect(frames).toMatchObject([FAULTED, { data: { reward: 0 } }, { data: { reward: 0 } }]);
  });

  test('earns no more than a wrong one where no reward_range is declared', async () => {
    const source = python('return 1 if int(rollout["text"]) == task["answer"] else -1');
    expect(await episodeOf('py', source, '8 +', WORST)).toMatchObject({ reward: -1 });
  });
});

describe.skipIf(lacksPython)('what is not the fault of the reply stays a plain fault, even with "worst":', () => {
  const unlessDigits = 'if rollout["text"].isdigit(): return int(rollout["text"]) == task["answer"]';
  test.each([
    ['a plugin that always raises', python('raise RuntimeError("down")')],
    [
      'a service that is down, which only a wrong reply needs',
      python('if rollout["text"] == str(task["answer"]): return 1', 'raise RuntimeError("down")'),
    ],
    [
      'a service that is down, which only a boxed reply needs',
      python(
        'if "+" not in rollout["text"] and "boxed" not in rollout["text"]: return 0',
        'raise RuntimeError("down")',
      ),
    ],
    ['a connection error on this reply alone', python(unlessDigits, 'raise ConnectionRefusedError()')],
    [
      'a connection error that the plugin wrapped',
      python(unlessDigits, 'raise RuntimeError("down") from ConnectionRefusedError()'),
    ],
    ['a Fault that the plugin raises', python(unlessDigits, 'raise tuneplane.Fault("down")')],
    [
      'a failure that passes',
      python(
        'verify.calls = getattr(verify, "calls", 0) + 1',
        'assert verify.calls > 1',
        'return rollout["text"] == str(task["answer"])',
      ),
    ],
    [
      'a failure of every third call',
      python(
        'verify.calls = getattr(verify, "calls", -1) + 1',
        'assert verify.calls % 3 or verify.calls > 9',
        'return rollout["text"] == str(task["answer"])',
      ),
    ],
  ])('%s', async (_, source) => {
    expect(await episodeOf('py', source, '8 +', WORST)).toMatchObject({
      frame: FAULTED,
      reward: null,
      unreadable: undefined,
    });
  });

  test('a service that never answers, which only this reply needs', async () => {
    const { url } = await scriptedService(() => 'hang');
    const source = python(unlessDigits, `__import__("urllib.request").request.urlopen("${url}")`);
    const episode = await episodeOf('py', source, 'seven', { ...WORST, timeouts: { verify: 4 } });
    expect(episode).toMatchObject({ frame: FAULTED, unreadable: undefined });
  });

  test('a service that goes down, which only replies in a form of the plugin need', async () => {
    const verifier = { kind: 'plugin', entry: 'plugin/v.py:verify' };
    const source = python(
      'if "RESULT" not in rollout["text"]: return 0',
      'assert not hasattr(verify, "is_down")',
      'verify.is_down = True',
      'return 1',
    );
    const wire = await (await serve({ verifier, ...WORST }, { 'plugin/v.py': source })).connect();
    const frames = [];
    for (const reply of ['RESULT 7111', 'RESULT 7111']) frames.push(await wire.reset().then(() => wire.say(reply)));
    expect(frames).toMatchObject([{ data: { reward: 1 } }, FAULTED]);
  });

  test('a task whose own answer breaks the plugin', async () => {
    const source = python('return int(rollout["text"]) == int(task["answer"])');
    const files = { 'train.jsonl': jsonl([{ prompt: 'How many?', answer: '7 +' }]) };
    expect(await episodeOf('py', source, '7', WORST, files)).toMatchObject({ frame: FAULTED, unreadable: undefined });
  });
});

test.each([
  "throw new Error('No verdict.', { cause: Object.assign(new Error(), { code: 'ECONNREFUSED' }) })",
  'throw Object.assign(new Error(), { status: 429 })',
  "(await import('node:fs')).readFileSync('/no/such/table')",
  "await (await fetch('URL/down')).json()",
  "await fetch('URL/silent')",
])('in JavaScript, an outage that only one reply meets stays a plain fault: %s', async (failure) => {
  const { url } = await scriptedService(({ path }) => (path === '/silent' ? 'hang' : { status: 503, body: 'Down' }));
  const source = `export async function verify(task, { text }) {
    if (/^\\d+$/.test(text)) return Number(text) === task.answer;
    ${failure.replace('URL', url)};
  }`;
  const episode = await episodeOf('mjs', source, 'seven', { ...WORST, timeouts: { verify: 4 } });
  expect(episode).toMatchObject({ frame: FAULTED, unreadable: undefined });
});

test('a run is alerted to unreadable replies, with the line that penalises them', async () => {
  const site = Deployment.forTest();
  await site.pushEnvironment(
    { verifier: { kind: 'plugin', entry: 'plugin/v.mjs:verify' } },
    { 'plugin/v.mjs': 'export const verify = (task, { text }) => JSON.parse(text) === task.answer;' },
  );
  const run = await attempt(site, 'sums', ['9', '8 +']);
  expect(run.outcomes).toEqual([0, expect.stringContaining('on this reply alone')]);
  expect(run.alerts).toEqual([
    {
      code: 'unreadable_reply',
      message: expect.stringContaining('unreadable_reply: worst'),
      raised_at: expect.any(String),
    },
  ]);
});

test('a reply that is very long, or has many marks, is read in a worker to the same effect', async () => {
  const { connect } = await serve();
  const wire = await connect();
  const rewards = [];
  for (const ending of ['</think>It is 7111.', '</think>It is 7112.', 'It is 7111.']) {
    await wire.reset();
    rewards.push((await wire.say(`<think>${'e\u0301\u0316'.repeat(300_000)}${ending}`)).data.reward);
  }
  await wire.reset();
  rewards.push((await wire.say(`${'Not \\boxed{5}. '.repeat(20)}It is \\boxed{7111}.`)).data.reward);
  expect(rewards).toEqual([1, 0, 0, 1]);
});
