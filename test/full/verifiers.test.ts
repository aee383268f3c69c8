// Both APIs of the real verifiers from PyPI, beside its own runner.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { beforeAll, describe, expect, test } from 'vitest';
import { Deployment } from '../support/deployment/deployment.ts';
import { completion, scriptedService } from '../support/deployment/service.ts';
import { play } from '../support/drivers/openenv.ts';
import { indexWith } from '../support/drivers/package-index.ts';
import { type Fixture, libraryFiles, ourRewards, ownRewards, shareLock } from '../support/drivers/verifiers.ts';
import { serveFiles } from '../support/episodes/served.ts';
import { type Files, fixture } from '../support/files.ts';
import { lacks } from '../support/machine/needs.ts';
import { shareSourcePackages } from '../support/machine/source-packages.ts';

const skip = await lacks('bubblewrap', 'python3.10 or later');
const site = Deployment.forSuite();
const fault = (part: string) => expect.stringContaining(part);
const refusalOf = async (files: Files) => (await site.refusal(['env', 'push', site.folder(files)])).message;
const TOWER = '\\boxed{9^{9^{9^{9}}}}';

async function pushFirst(name: Fixture, source: object): Promise<void> {
  const dir = site.folder(libraryFiles(name, source, { name }));
  await site.json(['env', 'push', dir]);
  shareLock(name, dir);
}

/** The fixture with one passage of one file replaced. */
function edited(files: Files, path: string, from: string, to: string): Files {
  expect(String(files[path])).toContain(from);
  return { ...files, [path]: String(files[path]).replace(from, to) };
}

async function expectScoreTwice(environment: string, reply: string, score: number): Promise<void> {
  const model = await scriptedService(() => ({ body: completion(reply) }));
  const run = await site.run(`eval --environment ${environment} --model-url ${model.url}/v1 --model constant`);
  expect(run.report).toMatchObject({ score });
  expect((await site.run(`job rescore ${run.run_id}`)).report).toMatchObject({ score });
}

beforeAll(() => shareSourcePackages(site.home.home));

describe.skipIf(skip)('load_environment', () => {
  const sums = (shape: string, manifest = {}) => libraryFiles('sums', { train: { shape } }, manifest);

  beforeAll(() => pushFirst('sums', { train: {}, eval: {}, eval_tasks: 2 }));

  test('single replies give a report, and can be scored again', () => expectScoreTwice('sums', '120', 0.75));

  test('a training run stores nothing of the eval split', async () => {
    const { spec } = await site.run(`submit ${site.experiment('true')} --profile h200:1 --environment sums`);
    expect(Object.keys(spec?.environments[0]?.serving?.source ?? {})).toEqual(['kind', 'package', 'train', 'exported']);
  });

  test("a dialogue gets verifiers' rewards, and is scored as it stands when the policy runs out of turns", async () => {
    const served = await serveFiles(libraryFiles('guess_number', { train: {} }));
    const scripts = [['13'], ['14', '13'], ['1', 'what?', '2']];
    expect(await ourRewards(served, scripts)).toEqual(await ownRewards('guess_number', {}, scripts));
    expect(served.episodes[1]?.steps).toMatchObject(['Lower.', 'Right.'].map((response) => ({ response })));
    const wire = await served.connect();
    await wire.reset();
    await wire.say('11');
    expect((await wire.step({ type: 'finish' })).data).toMatchObject({ reward: 0.5, done: true });
  });

  test("tools get verifiers' rewards, but an outage or a rollout with an error is a fault", async () => {
    const served = await serveFiles(sums('tools'));
    const add = (a: number) => ({ tool: 'add', arguments: JSON.stringify({ a, b: 100 }) });
    const scripts = [[add(0), '100'], [add(-1), 'no'], [add(1), add(2), add(3)], [add(404), 'no'], [add(500)]];
    const own = await ownRewards('sums', { shape: 'tools' }, scripts);
    expect(own).toEqual([1.25, 0.25, 0.25, 0.25, 0.25]);
    const faults = [fault('ConnectionRefusedError'), fault('RuntimeError')];
    expect(await ourRewards(served, scripts)).toEqual([...own.slice(0, 3), ...faults]);
    expect(served.episodes.map(({ steps }) => steps[0])).toMatchObject([
      { result: '100' },
      { result: 'No negative numbers.' },
      ...Array(3).fill({ tool_name: 'add' }),
    ]);
    expect(served.environment.driver).toMatchObject({ isDialogue: false, tools: [{ name: 'add' }] });
  });

  test("MathRubric's timeout is a fault, where verifiers gives 0", async () => {
    const served = await serveFiles(sums('math'));
    const scripts = [['\\boxed{10^2}'], ['\\boxed{7}'], ['\\boxed{\\frac{}'], [TOWER]];
    expect(await ownRewards('sums', { shape: 'math' }, scripts)).toEqual([1, 0, 0, 0]);
    expect(await ourRewards(served, scripts)).toEqual([1, 0, 0, fault('math-verify timed out')]);
    const strict = await serveFiles(sums('math', { unreadable_reply: 'worst' }));
    expect(await ourRewards(strict, [[TOWER]])).toEqual([0]);
  });

  test('an error inside math-verify is a fault, although MathRubric catches it', async () => {
    const broken = 'import math_verify.grader\nmath_verify.grader.sympy_expr_eq = lambda *_: 1 / 0\nimport socket';
    const served = await serveFiles(edited(sums('math'), 'sums/sums.py', 'import socket', broken));
    expect(await ourRewards(served, [['\\boxed{10^2}']])).toEqual([fault('math-verify failed')]);
  });

  test("a rollout that passes the environment's own time limit is a fault", async () => {
    const files = libraryFiles('guess_number', { train: {} });
    const limited = edited(files, 'guess_number/guess_number.py', 'max_turns=3', 'max_turns=3, timeout_seconds=2');
    const { connect, episodes } = await serveFiles(limited);
    const wire = await connect();
    await wire.reset();
    await setTimeout(2500);
    await wire.say('11');
    expect(episodes[0]).toMatchObject({ reward: null, fault: { detail: fault('timeout_seconds') } });
  });

  test('a reward function that hangs is a fault', async () => {
    const served = await serveFiles(sums('reply', { timeouts: { verify: 4 } }));
    expect(await ourRewards(served, [['hang'], ['100']])).toEqual([fault('4 s timeout'), 1.25]);
  });

  test.for([
    ['reply', 'passed'],
    ['index', 'skipped'],
  ] as const)("a row's answer is a reference only if it scores: %s", async ([shape, status]) => {
    const { checks } = await site.json(['env', 'check', site.folder(sums(shape))]);
    expect(checks).toContainEqual(expect.objectContaining({ name: 'reference', status }));
  });

  test("code that evaluates the policy's text requires the sandbox, and runs in it", async () => {
    const files = edited(
      sums('tools'),
      'sums/sums.py',
      '    if a < 0:',
      '    if b == 0:\n        return eval(a)\n    if a < 0:',
    );
    await site.json(['env', 'push', site.folder(files)]);
    const submit = `submit ${site.experiment('true')} --profile h200:1 --environment library`;
    expect((await site.refusal(submit)).message).toContain('TUNEPLANE_SANDBOX_IMAGE');
    const processes = "sum(name.isdigit() for name in __import__('os').listdir('/proc'))";
    const { record } = await play(await serveFiles(files), [
      { tool: 'add', arguments: JSON.stringify({ a: processes, b: 0 }) },
      '100',
    ]);
    expect(record).toMatchObject({ reward: 1.25, steps: [{ result: '2' }, {}] });
  });

  test('the tasks of a game that share one prompt are told apart by what the policy has to find', async () => {
    const source = { train: {}, eval: { split: 'test', size: 2 } };
    const files = libraryFiles('guess_number', source, { name: 'game' });
    const onePrompt = edited(files, 'guess_number/guess_number.py', ', from {low} to {low + 4}', '');
    expect((await site.json(['env', 'push', site.folder(onePrompt)])).splits).toEqual({ train: 8, eval: 2 });
    const labelled = edited(
      onePrompt,
      'guess_number/guess_number.py',
      '"answer":',
      '"info": {"split": split}, "answer":',
    );
    const shared = edited(labelled, 'guess_number/guess_number.py', '1000, 1000 + 10 * size', '80, 100');
    expect(await refusalOf(shared)).toContain("1 of the source's 8 training tasks are also eval tasks");
  });

  test('a published package that sets no upper bound gets the release that has its API', async () => {
    const index = await indexWith('tp-test-guess', fixture('verifiers/guess_number/guess_number.py'));
    const dir = join(site.dir, 'published');
    await site.json(['env', 'import', 'verifiers', 'tp-test-guess', dir]);
    const { ok } = await site.json(['env', 'check', dir, '-n', '1'], { env: { UV_INDEX: index } });
    expect(ok).toBe(true);
    expect(readFileSync(join(dir, 'source.lock'), 'utf8')).toMatch(/^tp-test-guess==1\.0 .*^verifiers==0\.3\.1 /ms);
  });

  test.for([
    [{ train: { held_out: [] }, eval: { held_out: [] } }, 'verifiers would evaluate on its training tasks'],
    [{ eval: { held_out: [] } }, 'verifiers would evaluate on its training tasks'],
    [{ train: { shape: 'grouped' } }, 'group rewards (longest)'],
    [{ train: { shape: 'judge' } }, 'JudgeRubric asks an outside model to judge'],
    [{ train: { shape: 'self-judged' } }, 'asks the policy to judge'],
    [{ train: { shape: 'cloud' } }, "PythonEnv runs its tools in Prime's cloud sandboxes"],
    [{ train: { shape: 'forgetful' } }, 'rewrites the conversation'],
    [{ train: { shape: 'unscored' } }, 'no reward function that counts'],
    [{ train: { size: 3 } }, 'It takes shape, held_out'],
  ] as const)('the source %j is refused', async ([source, message]) => {
    expect(await refusalOf(libraryFiles('sums', source))).toContain(message);
  });
});

describe.skipIf(skip)('a v1 task set', () => {
  const train = { split: 'train' };
  const words = (settings: object, source = {}) =>
    libraryFiles('word_tasks', { train: { ...train, ...settings }, ...source });

  beforeAll(() => pushFirst('word_tasks', { train, eval: { split: 'test' } }));

  test('single replies give a report, and can be scored again', () => expectScoreTwice('word_tasks', 'nomel', 0.75));

  test("rewards are verifiers' own, but one that fails, hangs or is missing is a fault and no 0", async () => {
    const served = await serveFiles(words({}));
    const scripts = [['enots'], ['stone'], ['\\boxed{0.5}'], ['raise'], ['none'], ['hang'], [TOWER], ['nan']];
    const own = await ownRewards('word_tasks', train, scripts);
    expect(own).toEqual([1.25, 0.25, 0.25, 0, 0, 0, 0, 'NaN']);
    const faults = [
      'function failed',
      'function failed',
      'function timed out',
      'math-verify timed out',
      'not a finite',
    ];
    expect(await ourRewards(served, scripts)).toEqual([...own.slice(0, 3), ...faults.map(fault)]);
    expect(served.episodes[0]?.components).toEqual({ reversed: 1, fragile: 1, turns: 1 });
  });

  test("tools get verifiers' rewards, but an outage is a fault", async () => {
    const settings = { task: { tools: {} } };
    const served = await serveFiles(words(settings));
    const reverse = (word: string) => ({ tool: 'mirror_reverse', arguments: JSON.stringify({ word }) });
    const scripts = [
      [reverse('stone'), 'enots'],
      [reverse('outage'), 'no'],
    ];
    expect(await ownRewards('word_tasks', { ...train, ...settings }, scripts)).toEqual([1.25, 0.25]);
    expect(await ourRewards(served, scripts)).toEqual([1.25, fault('ConnectionError')]);
    expect(served.episodes[0]?.steps[0]).toMatchObject({ result: 'enots' });
    expect(served.environment.driver).toMatchObject({ isDialogue: false, tools: [{ name: 'mirror_reverse' }] });
  });

  test("a dialogue gets verifiers' rewards, and is scored as it stands when the policy runs out of turns", async () => {
    const served = await serveFiles(libraryFiles('quiz_tasks', { train: {}, train_tasks: 2 }));
    const scripts = [
      ['2', '4'],
      ['2', '5'],
    ];
    expect(await ownRewards('quiz_tasks', {}, scripts)).toEqual([1, 0.5]);
    expect(await ourRewards(served, scripts)).toEqual([1, 0.5]);
    const wire = await served.connect();
    await wire.reset();
    expect((await wire.say('2')).data.observation.text).toBe('And again.');
    expect((await wire.step({ type: 'finish' })).data).toMatchObject({ reward: 0.5, done: true });
  });

  test('two splits with the same settings are cut from one stream', async () => {
    const source = { train: {}, train_tasks: 2, eval: {}, eval_tasks: 1 };
    await site.json(['env', 'push', site.folder(libraryFiles('quiz_tasks', source, { name: 'quiz' }))]);
    const promptsOf = async (split: 'train' | 'eval') =>
      JSON.stringify(
        (await site.api().tasks({ ref: 'quiz', split, offset: 0, limit: 9 })).tasks.map((one) => one.prompt),
      );
    expect((await promptsOf('eval')).match(/\d/g)).toEqual(['1']);
    expect((await promptsOf('train')).match(/\d/g)).toEqual(['2', '3']);
  });

  test('an evaluation loads where both splits are cut from a default named train', async () => {
    const files = libraryFiles('word_tasks', { train: {}, eval: {}, eval_tasks: 1 }, { name: 'cut' });
    const byDefault = edited(files, 'word_tasks/word_tasks/taskset.py', '] = "test"', '] = "train"');
    await site.json(['env', 'push', site.folder(byDefault)]);
    await expectScoreTwice('cut', 'enots', 1.25);
  });

  test('the bash harness gives the policy a shell in the sandbox, and cannot be declared harmless', async () => {
    const env = { agent: { harness: { id: 'bash' } } };
    const served = await serveFiles(words({}, { env }));
    expect(served.environment.traits.needs.sandbox).toBe(true);
    const { record } = await play(served, [
      { tool: 'bash', arguments: JSON.stringify({ command: 'echo $((6 * 7))' }) },
      'enots',
    ]);
    expect(record).toMatchObject({ reward: 1.25, steps: [{ result: '42\n' }, {}] });
    expect(await refusalOf(words({}, { env, executes_code: false }))).toContain('executes what the policy writes');
  });

  test.for([
    ['word_tasks', { train: {} }, '"split" is "test" by default'],
    ['word_tasks', { train, eval: train }, 'nothing would be held out'],
    ['word_tasks', { train: { spilt: 'train' } }, "The task set's settings are"],
    ['word_tasks', { train: { ...train, image: 'debian' } }, 'needs a container'],
    ['word_tasks', { train, env: { agent: { runtime: { type: 'prime' } } } }, 'asks for the prime runtime'],
    ['word_tasks', { train: { ...train, task: { tools: { url: 'http://127.0.0.1:9' } } } }, 'an outside service'],
    ['word_tasks', { train: { ...train, task: { judges: [{ id: 'reference' }] } } }, 'an outside model to judge'],
    ['quiz_tasks', { train: {} }, 'The task set is endless'],
    ['quiz_tasks', { train: {}, train_tasks: 1, env: { attempts: 2 } }, 'several rollouts in one episode'],
  ] as const)('%s with %j is refused', async ([name, source, message]) => {
    expect(await refusalOf(libraryFiles(name, source))).toContain(message);
  });

  test('several players are refused', async () => {
    const files = libraryFiles('quiz_tasks', { train: {}, train_tasks: 1 });
    const seats = ['    attempts:', '    rival: vf.AgentConfig = vf.AgentConfig()\n    attempts:'] as const;
    expect(await refusalOf(edited(files, 'quiz_tasks/quiz_tasks.py', ...seats))).toContain('(agent, rival)');
  });
});
