import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { INSTALL_ROOT } from '../../src/installation/installation.ts';
import { Deployment } from '../support/deployment/deployment.ts';
import { type Move, playMoves } from '../support/episodes/moves.ts';
import { environmentFiles, type Files, fixture, jsonl } from '../support/files.ts';

type Environment = [manifest: object, files: Files];

const site = Deployment.forSuite();
const TOOLS = { tools: 'plugin/tools.mjs:Tools' };
const python = (body: string, manifest = {}, files: Files = {}): Environment => [
  { verifier: { kind: 'plugin', entry: 'plugin/v.py:verify' }, ...manifest },
  {
    'plugin/v.py': `import random\ndef verify(task, rollout):\n    return ${body}\n`,
    'plugin/tools.mjs': fixture('plugins/tools.mjs'),
    ...files,
  },
];
const javascript = (body: string, manifest = {}): Environment => [
  { verifier: { kind: 'plugin', entry: 'plugin/v.mjs:verify' }, ...manifest },
  {
    'plugin/v.mjs': `export const verify = (task, rollout) => ${body};`,
    'plugin/tools.mjs': fixture('plugins/tools.mjs'),
  },
];
const tasks = (columns: object): Files => ({
  'train.jsonl': jsonl([{ prompt: 'Make the total five.', ...columns }]),
  'eval.jsonl': jsonl([{ prompt: 'Bring it up to 5, please.', ...columns }]),
});
const SOLVED = tasks({
  answer: 5,
  solution: { calls: [{ tool_name: 'add', arguments: { amount: 5 } }], text: 'Done.' },
});
const BY_STATE = 'rollout["state"]["total"] == task["answer"]';

describe('tp env check', () => {
  const check = async ([manifest, files]: Environment, code: number) => {
    const own = Deployment.forTest();
    const { checks } = await own.json(['env', 'check', own.folder(environmentFiles(manifest, files))], {}, code);
    expect(existsSync(own.home.database)).toBe(false);
    const named = (status: string) =>
      checks.filter((one: { status: string }) => one.status === status).map(({ name }: { name: string }) => name);
    return { failed: named('failed'), skipped: named('skipped'), text: JSON.stringify(checks) };
  };

  test.each<[string, Environment]>([
    ['a built-in verifier', [{}, {}]],
    ['one that wants its answer in tags', python('rollout["text"].endswith(f"<answer>{task[\'answer\']}</answer>")')],
    ['one that gives 0 or -1', python('(rollout["text"] == str(task["answer"])) - 1')],
    ['one that reads the state, given solutions', python(BY_STATE, TOOLS, SOLVED)],
  ])('passes %s', async (_, environment) => {
    expect(await check(environment, 0)).toMatchObject({ failed: [], skipped: [] });
  });

  test('fails a tool whose type cannot be described', async () => {
    const files = { 'plugin/t.py': 'class Tools:\n    def send(self, through: memoryview): ...' };
    expect(await check([{ tools: 'plugin/t.py:Tools' }, files], 1)).toMatchObject({ failed: ['tools'] });
  });

  test.each<[string, Environment, string[], string]>([
    ['a constant 1', python('1.0', TOOLS), ['wrong', 'empty', 'not_constant'], 'every reply scores 1'],
    ['text compared with a number', python('rollout["text"] == task["answer"]'), ['reference'], 'its answer scores 0'],
    [
      'an empty reply that passes',
      python('rollout["text"] in str(task["answer"])'),
      ['empty'],
      'the empty reply scores 1',
    ],
    [
      'a constant, though there are no answers',
      python('0.5', {}, tasks({})),
      ['not_constant'],
      'every reply scores 0.5',
    ],
    [
      'a test that always holds',
      python('len(rollout["text"]) >= task["least"]', {}, tasks({ answer: 5, least: 0 })),
      ['not_constant'],
      'every reply scores 1',
    ],
    ['a crash on an empty reply', python('int(rollout["text"]) == task["answer"]'), ['empty'], 'ValueError'],
    [
      'noise',
      python('(rollout["text"] == str(task["answer"])) * (1 - random.random() / 10)'),
      ['repeatable'],
      'and then',
    ],
    [
      'a bad solution in the eval split',
      python(BY_STATE, TOOLS, { ...SOLVED, 'eval.jsonl': jsonl([{ prompt: 'Six.', answer: 6, solution: 'Done.' }]) }),
      ['reference'],
      'eval task 0',
    ],
    [
      'tools that do not load',
      python('1', { tools: 'plugin/t.py:T' }, { 'plugin/t.py': 'import absent' }),
      ['plugins'],
      "No module named 'absent'",
    ],
  ])('fails %s', async (_, environment, failed, evidence) => {
    expect(await check(environment, 1)).toMatchObject({ failed, text: expect.stringContaining(evidence) });
  });

  test.each<[string, Environment, string]>([
    ['no reference answers', python('len(rollout["text"]) > 9', {}, tasks({})), 'no reference answers'],
    [
      'a verifier of state, and no solutions',
      javascript('rollout.state.total === task.answer', TOOLS),
      'An answer alone cannot score',
    ],
    ['a rubric', [{ verifier: { kind: 'rubric', rubric: 'kind' } }, {}], 'tp rubric try'],
  ])('says what cannot be checked with %s', async (_, environment, reason) => {
    expect(await check(environment, 0)).toMatchObject({
      skipped: expect.arrayContaining(['reference', 'not_constant']),
      text: expect.stringContaining(reason),
    });
  });

  test('passes the example, and says so in words', async () => {
    const { code, stdout } = await site.tp([
      'env',
      'check',
      join(INSTALL_ROOT, 'examples/calculator/environments/calculator-tasks'),
      '-n',
      '5',
    ]);
    expect([code, stdout]).toEqual([0, expect.stringContaining('The reference scores well, on 10 tasks.')]);
  });
});

describe('a flat reward', () => {
  let pushed = 0;
  const times = (count: number, ...moves: Move[]) => Array(count).fill(moves).flat();
  const trainOn = async ([manifest, files]: Environment, moves: Move[]) =>
    playMoves(
      site,
      `submit --environment ${(await site.pushEnvironment({ ...manifest, name: `flat-${++pushed}` }, files)).ref}`,
      moves,
    );

  test.each<[string, string, Environment, string]>([
    ['too_hard', 'a sound verifier', [{}, {}], 'no idea'],
    ['too_easy', 'a sound verifier', [{}, {}], '7111'],
    ['too_hard', 'a verifier of state, with solutions', python(BY_STATE, TOOLS, SOLVED), '5'],
    ['constant_verifier', 'a constant 0, even with tools', python('0', TOOLS), '7111'],
    ['constant_verifier', 'a constant 1', javascript('1'), 'no idea'],
    [
      'flat_reward',
      'a verifier that wants a form of its own',
      python('rollout["text"] == f"FINAL={task[\'answer\']}"'),
      '7111',
    ],
    ['flat_reward', 'a verifier of state, without solutions', python(BY_STATE, TOOLS), '7111'],
    [
      'flat_reward',
      'a verifier of tests',
      python('all(test in rollout["text"] for test in task["tests"])', {}, tasks({ answer: 5, tests: ['def'] })),
      '5',
    ],
  ])('is %s at the end of 20 episodes, with %s', async (code, _, environment, reply) => {
    const { alerts, log, episodes } = await trainOn(environment, times(20, 0, reply));
    expect(alerts).toEqual([
      { code, message: expect.stringContaining('All 20 scored episodes'), raised_at: expect.any(String), over: false },
    ]);
    expect(log).toContain(alerts[0]?.message);
    expect(log).not.toContain('7111');
    expect(episodes).toMatchObject({ scored: 20, faulted: 0, abandoned: 0 });
  });

  test('is too_hard where the policy has learnt only the format', async () => {
    const shaped = python('1 if rollout["text"] == str(task["answer"]) else 0.1 * rollout["text"].isdigit()');
    expect((await trainOn(shaped, [0, 'no', ...times(130, 0, '5')])).alerts).toMatchObject([
      { code: 'too_hard', message: expect.stringContaining('The latest 128') },
    ]);
  });

  test('is told while the run goes on', async () => {
    await site.pushEnvironment({ name: 'long' });
    const experiment = site.experiment('node moves.mjs; sleep 600', { 'moves.mjs': fixture('jobs/moves.mjs') });
    const runId = await site.start(
      `submit ${experiment} --environment long --env-var MOVES=${JSON.stringify(times(200, 0, 'no'))}`,
    );
    await expect.poll(async () => (await site.api().run(runId)).alerts).toMatchObject([{ code: 'too_hard' }]);
    expect((await site.tp(`job status ${runId}`)).stdout).toContain('alert too_hard: All 128');
  });

  test.each<[string, Move[]]>([
    ['19 episodes', times(19, 0, 'no')],
    ['a policy that has learnt', [0, 'no', ...times(150, 0, '7111')]],
  ])('is not alleged of %s', async (_, moves) => {
    expect((await trainOn([{}, {}], moves)).alerts).toEqual([]);
  });
});
