import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { Deployment } from '../../support/deployment/deployment.ts';
import { scriptedService } from '../../support/deployment/service.ts';
import { type Move, playMoves, RIGHT } from '../../support/episodes/moves.ts';
import { fixture, jsonl } from '../../support/files.ts';
import { episodeServerPid } from '../../support/machine/processes.ts';

const site = Deployment.forSuite();
const plugin = (source: string) =>
  [
    { verifier: { kind: 'plugin', entry: 'plugin/v.mjs:verify' } },
    { 'plugin/v.mjs': `export const verify = ${source};` },
  ] as const;
const push = (manifest: object, [verifier, files]: ReturnType<typeof plugin>) =>
  site.pushEnvironment({ ...verifier, ...manifest }, files);

beforeAll(() => site.pushEnvironment());

test('only the first K attempts count, whatever the job retries or reports', async () => {
  const once = await playMoves(site, 'eval --environment sums', [0, 'no', 0, '7888', 0, '7888', 1, '7999']);
  expect(once.episodes.mean_reward).toBe(0.75);
  expect(once.report).toMatchObject({
    score: 0.5,
    bounds: [0.5, 0.5],
    tasks: 2,
    missing: 0,
    verifier: 'builtin:number',
    times_evaluated: 1,
  });
  // Wilson's interval for 1 of 2.
  expect(once.report?.interval).toEqual([expect.closeTo(0.0945, 4), expect.closeTo(0.9055, 4)]);
  expect(await site.refusal(`job resume ${once.run_id}`)).toMatchObject({ code: 'wrong_state' });

  const twice = await playMoves(site, 'eval --environment sums --samples 2', [
    0,
    0,
    'no',
    0,
    '7888',
    0,
    '7888',
    1,
    'no',
    1,
    'no',
  ]);
  expect(twice.log).toContain('wanted: 0,0,1,1');
  expect(twice.report).toMatchObject({ score: 0.25, pass_at_k: { 1: 0.25, 2: 0.5 }, times_evaluated: 2 });
  expect((await site.tp(`job status ${twice.run_id}`)).stdout).toMatch(
    /^score +0.25 \(95% interval .* 2 attempts each\npass@k +@1 0.25, @2 0.5$/m,
  );
});

test('skipping a task leaves no score, and completing the run keeps the attempts that were made', async () => {
  const { run_id, report } = await playMoves(site, 'eval --environment sums --samples 2', [0, 'no', 1, '7999']);
  expect(report).toMatchObject({
    score: null,
    interval: null,
    bounds: [0.25, 0.75],
    missing: 2,
    complete_with: `tp job resume ${run_id}`,
  });
  expect((await site.refusal(`compare ${run_id} ${run_id}`)).message).toContain(`tp job resume ${run_id}`);

  const completed = await site.run(`job resume ${run_id}`);
  expect(completed.log).toContain('wanted: 0,1\n');
  expect((await site.refusal(`job resume ${run_id}`)).message).toContain(completed.run_id);
  await site.json(`job delete ${run_id}`);
  expect((await site.api().run(completed.run_id)).report).toMatchObject({ score: 0.5, scored: 4, complete_with: null });
});

test('an attempt that was given up goes on from where it stood, and not afresh', async () => {
  const [verifier, files] = plugin('(task, { state }) => state.total');
  await site.pushEnvironment(
    { name: 'totals', tools: 'plugin/tools.mjs:Tools', reward_range: [-10, 10], ...verifier },
    { ...files, 'plugin/tools.mjs': fixture('plugins/tools.mjs') },
  );
  const given = await playMoves(site, 'eval --environment totals', [
    0,
    ['add', { amount: -3 }],
    0,
    0,
    ['add', { amount: 5 }],
    'done',
    1,
    'done',
  ]);
  expect(given.report).toMatchObject({ score: null, bounds: [-5, 5], missing: 1, scored: 1 });

  // The same moves again: the first reset is handed the old attempt, to which it adds -3, and it is given up once more.
  const again = await site.run(`job resume ${given.run_id}`);
  expect(again.log).toContain(
    '"function":{"name":"add","arguments":{"amount":-3}}}]},{"role":"tool","tool_call_id":"call00000","name":"add","content":"-3"}]',
  );
  expect(again.report).toMatchObject({ score: null, missing: 1 });
  const [, latest] = (await site.api().episodes(again.run_id, { task_index: 0 })).filter(
    ({ attempt }) => attempt === 1,
  );
  expect(latest?.steps).toMatchObject([{ result: -3 }, { result: -6 }]);
});

test('an attempt that was open when the episode server was killed goes on from where it stood', async () => {
  const [verifier, files] = plugin('(task, { state }) => state.total');
  await site.pushEnvironment(
    { name: 'cut', tools: 'plugin/tools.mjs:Tools', ...verifier },
    { ...files, 'plugin/tools.mjs': fixture('plugins/tools.mjs') },
  );
  const script = `import { EnvironmentClient } from 'tuneplane';
const environment = await EnvironmentClient.connect();
const isResumed = (await environment.reset({ index: 0 })).messages.length > 1;
if (!isResumed) for (const amount of [-1, -2, -4]) await environment.callTool('add', { amount });
console.log('ready', isResumed && (await environment.reply('done')).reward);
if (isResumed) environment.close();
else setTimeout(() => {}, 600_000);`;
  const runId = await site.start(`eval ${site.experiment('node e.mjs', { 'e.mjs': script })} --environment cut`);
  await site.untilLogged(runId, 'ready');
  process.kill(episodeServerPid(site, runId), 'SIGKILL');
  expect((await site.ended(runId)).state).toBe('failed');
  expect(await site.api().episodes(runId, {})).toMatchObject([
    {
      status: 'abandoned',
      attempt: 1,
      prompt: 'What is 888 + 7000?',
      steps: [{ result: -1 }, { result: -3 }, { arguments: { amount: -4 } }],
    },
  ]);
  expect((await site.run(`job resume ${runId}`)).log).toContain('ready -7');
});

test('a replay that faults takes back no step', async () => {
  let isDown = false;
  const backend = await scriptedService(() => (isDown ? 'crash' : {}));
  await site.pushEnvironment(
    { name: 'backed', tools: 'plugin/tools.mjs:Tools' },
    { 'plugin/tools.mjs': fixture('plugins/tools.mjs') },
  );
  const steps: Move[] = [
    ['connect', { port: Number(new URL(backend.url).port) }],
    ['add', { amount: 1 }],
  ];
  const given = await playMoves(site, 'eval --environment backed', [0, ...steps]);
  isDown = true;
  const again = await site.run(`job resume ${given.run_id}`);
  expect((await site.api().episodes(again.run_id, {})).findLast(({ attempt }) => attempt === 1)).toMatchObject({
    status: 'faulted',
    steps: [{ tool_name: 'connect' }, { tool_name: 'add' }],
  });
});

test("a verifier's fault is retried on the same rollout, at once and then with no job", async () => {
  let isDown = true;
  const service = await scriptedService(({ body }, earlier) =>
    earlier.length === 0 || (isDown && body.rollout.text === 'hard')
      ? { status: 400 }
      : { body: { reward: Number(body.rollout.text === 'easy') } },
  );
  site.configure({ allowed_hosts: [service.host] });
  await site.pushEnvironment({ name: 'graded', verifier: { kind: 'endpoint', url: service.url } });
  const first = await playMoves(site, 'eval --environment graded --profile h200:8', [0, 'easy', 1, 'hard', 1, 'easy']);
  expect(first.report).toMatchObject({ score: null, bounds: [0.5, 1], faulted: 1, missing: 0 });

  isDown = false;
  const completed = await site.run(`job resume ${first.run_id}`);
  expect(completed).toMatchObject({ gpus: 0, report: { score: 0.5, faulted: 0 } });
  expect(completed.log).not.toContain('wanted');
  expect(service.received.at(-1)?.body.rollout.text).toBe('hard');
});

describe('with two versions of a verifier', () => {
  const runs: Record<string, string> = {};
  beforeAll(async () => {
    await push({ name: 'lengths' }, plugin('(task, { text }) => text.length > 2'));
    runs.short = (await playMoves(site, 'eval --environment lengths', [0, 'a', 1, 'abc'])).run_id;
    runs.long = (await playMoves(site, 'eval --environment lengths', [0, 'abcd', 1, 'ab'])).run_id;
    await push({ name: 'lengths', version: '2.0.0' }, plugin('(task, { text }) => text.length / 4'));
  });

  test('compare pairs the tasks, and the leaderboard ranks the runs', async () => {
    expect(await site.json(`compare ${runs.short} ${runs.long}`)).toMatchObject({
      difference: 0,
      interval: [-1, 1],
      tasks: 2,
      gained: [{ task_index: 0, a: 0, b: 1 }],
      lost: [{ task_index: 1, a: 1, b: 0 }],
    });
    expect((await site.tp(`compare ${runs.short} ${runs.long}`)).stdout).toContain('cannot tell them apart');
    const best = await playMoves(site, 'eval --environment lengths@1.0.0', [0, 'abc', 1, 'abc']);
    const { entries } = await site.api().leaderboard('lengths@1.0.0');
    expect(entries.map(({ run_id }) => run_id)).toEqual([best.run_id, runs.long, runs.short]);
  });

  test('rescoring makes a new record, which compares only with its like', async () => {
    const rescored = await site.run(`job rescore ${runs.short}`);
    expect(rescored).toMatchObject({
      rescores: runs.short,
      report: { score: 0.5, environment: 'admin/lengths@2.0.0' },
    });
    expect((await site.api().episodes(rescored.run_id, {})).map(({ reward }) => reward).sort()).toEqual([0.25, 0.75]);
    expect((await site.api().episodes(runs.short ?? '', {})).map(({ reward }) => reward)).toEqual([0, 1]);
    expect(await site.refusal(`compare ${rescored.run_id} ${runs.long}`)).toMatchObject({
      code: 'not_comparable',
      message: expect.stringContaining('tp job rescore'),
    });
    const other = await site.run(`job rescore ${runs.long}`);
    expect(await site.json(`compare ${rescored.run_id} ${other.run_id}`)).toMatchObject({ difference: 0.25 });
  });

  test('other tasks are neither compared nor rescored', async () => {
    await site.pushEnvironment(
      { name: 'others' },
      { 'eval.jsonl': jsonl([{ prompt: 'How many legs has a cat?', answer: 4 }]) },
    );
    await site.pushEnvironment({ name: 'brief', max_steps: 1 });
    expect((await site.refusal(`job rescore ${runs.short} --environment brief`)).message).toContain('step limit');
    const other = await playMoves(site, 'eval --environment others', [0, '4']);
    expect((await site.refusal(`compare ${runs.short} ${other.run_id}`)).message).toContain('different tasks');
    expect((await site.json(`job rescore ${runs.short} --environment others --wait`, {}, 1)).reason).toContain(
      'none of the tasks',
    );
  });
});

describe('replies that the verifier cannot read', () => {
  const texts = async (runId: string, flag: string) =>
    (await site.json(`job samples ${runId} ${flag}`)).map(({ text }: { text: string }) => text);

  test('an undecided one scores 0 and is counted once, also after a resume and a rescoring', async () => {
    const patterns = (...prompts: string[]) => jsonl(prompts.map((prompt) => ({ prompt, answer: '^(a+)+$' })));
    await site.pushEnvironment(
      { name: 'patterns', verifier: { kind: 'plugin', entry: 'builtin:regex' } },
      { 'train.jsonl': patterns('Hum.'), 'eval.jsonl': patterns('Scream.', 'Sigh.') },
    );
    const slow = `${'a'.repeat(64)}b`;
    const first = await playMoves(site, 'eval --environment patterns', [0, slow]);
    expect(first).toMatchObject({ episodes: { scored: 1, undecided: 1 }, report: { undecided: 1, unreadable: 0 } });
    const resumed = await site.run(`job resume ${first.run_id}`);
    // The job's second try at the task is an episode, and no attempt that counts.
    expect(resumed).toMatchObject({ episodes: { scored: 2, undecided: 2 }, report: { scored: 1, undecided: 1 } });

    const whole = await playMoves(site, 'eval --environment patterns', [0, slow, 1, 'aaa']);
    const rescored = await site.run(`job rescore ${whole.run_id}`);
    expect(rescored).toMatchObject({ episodes: { scored: 2, undecided: 1 }, report: { score: 0.5, undecided: 1 } });
    expect(await texts(rescored.run_id, '--undecided')).toEqual([slow]);
    expect(await site.api().episodes(rescored.run_id, { undecided: false })).toMatchObject([{ text: 'aaa' }]);
    expect((await site.tp(`job samples ${rescored.run_id}`)).stdout.match(/undecided:/g)).toHaveLength(1);
    expect((await site.tp(`job status ${rescored.run_id}`)).stdout).toMatch(
      /of these, 1 undecided\n.*\nundecided +1 attempt scored 0/,
    );
  });

  test('an unreadable one is a fault or the worst reward, and is counted once', async () => {
    const brittle = plugin('(task, { text }) => { if (text.endsWith("+")) throw new Error("syntax"); return 1; }');
    await push({ name: 'brittle' }, brittle);
    const first = await playMoves(site, 'eval --environment brittle', [0, '8 +', 1, '9']);
    const asFault = {
      episodes: { scored: 1, faulted: 1, unreadable: 1, undecided: 0 },
      faults: { verifier: 1 },
      report: { score: null, faulted: 1, unreadable: 1, verifier_revision: null },
    };
    expect(first).toMatchObject(asFault);
    const resumed = await site.run(`job resume ${first.run_id}`);
    expect(resumed).toMatchObject(asFault);
    expect(await texts(resumed.run_id, '--unreadable')).toEqual(['8 +']);
    expect((await site.tp(`job status ${resumed.run_id}`)).stdout).toMatch(/^unreadable +1 attempt/m);

    await push({ name: 'brittle', version: '2.0.0', unreadable_reply: 'worst' }, brittle);
    expect(await site.run(`job rescore ${resumed.run_id}`)).toMatchObject({
      episodes: { scored: 2, faulted: 0, unreadable: 1 },
      report: { score: 0.5, faulted: 0, unreadable: 1 },
    });
    expect(await site.run(`job rescore ${resumed.run_id} --environment sums`)).toMatchObject({
      episodes: { scored: 2, unreadable: 0 },
      report: { unreadable: 0 },
    });
  });
});

test("a training run's samples are filtered, exported and rescored, and its groups counted", async () => {
  const run = await playMoves(site, 'submit --environment sums', [0, '7111', 0, 'no\u2028more', 1, 'no', 1, 'no', 2]);
  expect(run).toMatchObject({ groups: { count: 2, without_variance: 1 }, alerts: [] });
  expect(run.report).toBeUndefined();
  const texts = async (flags: string) =>
    (await site.json(`job samples ${run.run_id} ${flags}`)).map(({ text }: { text: string }) => text);
  expect(await texts('--reward 1')).toEqual(['7111']);
  expect(await texts('--task 1 --max-reward 0')).toEqual(['no', 'no']);
  expect(await texts('--fault')).toEqual([]);
  const file = join(site.dir, 'samples.jsonl');
  await site.json(['job', 'samples', run.run_id, '--output', file]);
  const exported = readFileSync(file, 'utf8');
  expect(JSON.parse(exported.split('\n')[0] ?? '')).toMatchObject({ prompt: 'What is 111 + 7000?', reward: 1 });
  expect((await site.tp(`job samples ${run.run_id} --jsonl`)).stdout).toBe(exported);

  await push({ name: 'lenient' }, plugin('() => 0.5'));
  const rescored = await site.run(`job rescore ${run.run_id} --environment lenient`);
  expect(rescored.episodes).toEqual({
    scored: 4,
    faulted: 0,
    abandoned: 0,
    undecided: 0,
    unreadable: 0,
    mean_reward: 0.5,
    components: {},
  });
});

test('--samples reaches a --then step, and is refused where nothing evaluates', async () => {
  const idle = site.experiment('true');
  expect(
    (await site.json(`submit ${idle} --environment sums --then eval --samples 3 --dry-run`)).follow_ups[0].evaluation,
  ).toEqual({ samples: 3 });
  expect(await site.refusal(`submit ${idle} --environment sums --samples 3`)).toMatchObject({ code: 'invalid_input' });
  expect((await playMoves(site, 'eval --environment sums', RIGHT)).report).toMatchObject({
    score: 1,
    interval: [expect.closeTo(0.3424, 4), 1],
  });
});
