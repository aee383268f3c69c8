// OpenEnv classes that are refused, or fail in rarer ways. test/environments/drivers/openenv.test.ts has the usual path.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { Deployment } from '../support/deployment/deployment.ts';
import { classFiles, keepLockOf, ownRewards, play } from '../support/drivers/openenv.ts';
import { serveFiles } from '../support/episodes/served.ts';
import type { Files } from '../support/files.ts';
import { lacks } from '../support/machine/needs.ts';
import { shareSourcePackages } from '../support/machine/source-packages.ts';
import { COUNTER_SCRIPTS, rewardsOf } from '../support/openenv/scripts.ts';
import { type StockServer, stockServer } from '../support/openenv/stock-server.ts';

const BOTH = { train: 6, eval: 3 };
const guess = (number: unknown) => ({ tool: 'act', arguments: `{"number": ${number}}` });
const riddle = (name: string, source: object, manifest?: object) =>
  classFiles('riddle_env', { entry: `server.riddle:${name}`, ...source }, manifest);

describe.skipIf(await lacks('bubblewrap', 'python3.10 or later'))('OpenEnv classes', () => {
  const site = Deployment.forSuite();
  let stock: StockServer;
  const push = (files: Files) => site.json(['env', 'push', site.folder(files)]);
  const refusalOf = async (files: Files) => (await site.refusal(['env', 'push', site.folder(files)])).message;
  const promptsOf = async (name: string, split: 'train' | 'eval') =>
    (await site.api().tasks({ ref: `${name}@1.0.0`, split, offset: 0, limit: 100 })).tasks.map(({ prompt }) => prompt);
  const statusesOf = async (files: Files, code = 0) => {
    const { checks } = await site.json(['env', 'check', site.folder(files)], {}, code);
    return Object.fromEntries(checks.map((one: { name: string; status: string }) => [one.name, one.status]));
  };

  beforeAll(async () => {
    shareSourcePackages(site.home.home);
    const dir = site.folder(classFiles('riddle_env', BOTH));
    await site.json(['env', 'push', dir]);
    keepLockOf(dir);
    stock = await stockServer();
  });
  afterAll(() => stock?.close());

  test.for([
    ['Unseeded', BOTH, 'there can be no held-out split: its reset takes no "seed"'],
    ['IgnoresSeed', BOTH, 'there can be no held-out split: its reset gives the same task for every seed'],
    ['Dealing', BOTH, 'two resets with the same arguments differ in question'],
    ['Riddle', { ...BOTH, reset: { most: 8 } }, 'only about 8 different tasks'],
    ['Secretive', { ...BOTH, reset: { most: 8 } }, 'only about 8 different tasks'],
    ['ListedInVain', { train: 6 }, 'training could get held-out tasks'],
    ['DrawsFromAll', { train: 6 }, 'training could get held-out tasks'],
    ['Numbered', BOTH, 'only about 3 different tasks'],
    ['Overlapping', BOTH, 'drop_overlap: true'],
    ['ForTwo', BOTH, 'has 2 players'],
    ['Riddle', { ...BOTH, reset: { least: 2 } }, 'reset takes no "least"'],
    ['Riddle', { ...BOTH, fields: ['questoin'] }, 'no field "questoin"'],
    ['Ridle', BOTH, 'named Ridle'],
  ] as const)('%s with %j is refused', async ([name, source, message]) => {
    expect(await refusalOf(riddle(name, source))).toContain(message);
  });

  test('a listing of tools that fails is refused, with its cause', async () => {
    const files = classFiles('counter_env', { entry: 'server.counter:Unlisted', train: 2 });
    expect(await refusalOf(files)).toContain('the tool server is down');
  });

  test('a class that ignores its seed can be trained on, and each episode shows its own task', async () => {
    const dir = site.folder(riddle('Unseeded', { train: 5 }, { name: 'unseeded' }));
    const pushed = await site.json(['env', 'push', dir]);
    expect(pushed.splits).toEqual({ train: 5 });
    expect(pushed.warnings.join()).toContain('there can be no held-out split');
    expect(await site.json(['env', 'push', dir])).toMatchObject({ created: false, digest: pushed.digest });
    const { record } = await play(await serveFiles(riddle('Unseeded', { train: 5 })), [guess('SOLVED')]);
    expect(record).toMatchObject({ reward: 1, opening: [{ content: expect.stringMatching(/twice \d+/) }] });
  });

  test('tasks with one prompt are told apart by what the class holds, the same way at every push', async () => {
    const files = riddle('Secretive', { ...BOTH, reset: { most: 9 } }, { name: 'secretive' });
    const pushed = await push(files);
    expect(pushed.splits).toEqual(BOTH);
    expect(await push(files)).toMatchObject({ created: false, digest: pushed.digest });
    const served = await serveFiles(files);
    const everyGuess = [2, 4, 6, 8, 10, 12, 14, 16, 18].map(guess);
    const lengths = new Set();
    for (let index = 0; index < BOTH.train; index++)
      lengths.add((await play(served, everyGuess, index)).record?.steps.length);
    expect(lengths.size).toBe(BOTH.train);
  });

  test('so are tasks with a few prompts among them', async () => {
    const { splits, warnings } = await push(riddle('Hinting', BOTH, { name: 'hinting' }));
    expect([splits, warnings.join()]).toEqual([BOTH, expect.stringContaining('tell them apart: half.')]);
  });

  test("a checker's program that fails is a fault, where the class runs none of the policy's", async () => {
    const checked = `import logging, subprocess
from .riddle import Clue, Guess, Riddle
class Checked(Riddle):
    def step(self, action: Guess):
        try:
            subprocess.run(["false"], check=True)
        except Exception:
            logging.exception("The checker failed.")
        return Clue(reward=0.0, done=True)`;
    const files = classFiles('riddle_env', { entry: 'server.checked:Checked', train: 1, executes_code: false });
    const served = await serveFiles({ ...files, 'riddle_env/server/checked.py': checked });
    expect((await play(served, [guess(2)])).record?.fault?.detail).toContain('CalledProcessError');
  });

  test("a class's own splits are used, without their repeats and copies", async () => {
    const { warnings } = await push(
      riddle('Overlapping', { train: 1000, eval: 2, drop_overlap: true }, { name: 'listed' }),
    );
    expect(warnings).toContain('Its split "test" lists 3 tasks, and "source.eval" takes at most 2.');
    const asked = (...halves: number[]) => halves.map((half) => `What is twice ${half}?`);
    expect(await promptsOf('listed', 'train')).toEqual(asked(1, 2, 3, 4));
    expect(await promptsOf('listed', 'eval')).toEqual(asked(100, 101));
  });

  test('a reset that gives another task than at the push is a fault', async () => {
    const { record } = await play(await serveFiles(riddle('Drifting', { train: 2 })), [guess('SOLVED')]);
    expect(record?.fault?.detail).toContain('another task than it did at the push');
  });

  test('only the listed fields reach the policy, after its system message', async () => {
    const served = await serveFiles(riddle('Riddle', { train: 1, fields: ['question'], system: 'Be brief.' }));
    const { record, frames } = await play(served, [guess(0), guess('SOLVED')]);
    expect(record).toMatchObject({ reward: 1, prompt: [{ content: 'Be brief.' }, { role: 'user' }] });
    expect(record?.opening).toBeUndefined();
    expect(frames).not.toMatch(/Higher|Right/);
  });

  test('MCP tools are the tools, and are paid as on their own server', async () => {
    const served = await serveFiles(classFiles('counter_env', { train: 1 }));
    expect(served.environment.driver.tools.map(({ name }) => name)).toEqual(['add', 'submit']);
    const { reset } = JSON.parse(served.environment.tasks.at(0).json);
    const [rewards, episodes]: [Record<string, unknown>, Parameters<typeof ownRewards>[1]] = [{}, []];
    for (const [name, { turns }] of Object.entries(COUNTER_SCRIPTS)) {
      const { record, taken } = await play(served, turns);
      rewards[name] = record?.reward;
      const calls = taken.flatMap((turn) => (typeof turn === 'string' ? [] : turn));
      const actions = calls.map((call) => ({
        type: 'call_tool',
        tool_name: call.tool,
        arguments: JSON.parse(call.arguments ?? '{}'),
      }));
      episodes.push({ reset, actions });
    }
    expect(rewards).toEqual(rewardsOf(COUNTER_SCRIPTS, 'last'));
    const own = await ownRewards(`${stock.url}/Counter`, episodes);
    expect(own.map((steps) => Number(steps.at(-1)))).toEqual(Object.values(rewards).map((reward) => reward ?? 0));
  });

  test("a judge's unreadable verdict, which OpenEnv scores 0, is a fault", async () => {
    const served = await serveFiles(riddle('Judged', { train: 1 }));
    const episodes = [2, 3].map((number) => ({ reset: { seed: 0 }, actions: [{ number }] }));
    expect(await ownRewards(`${stock.url}/Judged`, episodes)).toEqual([[0.5], [0]]);
    expect((await play(served, [guess(2)])).record).toMatchObject({ reward: 0.5 });
    expect((await play(served, [guess(3)])).record).toMatchObject({
      reward: null,
      fault: { source: 'verifier', detail: expect.stringContaining('I cannot say.') },
    });
  });

  test('the manifest says which field reports a failure, and whether a logged exception is one', async () => {
    const source = { train: 1, error_fields: ['epilogue'], logged_errors: 'ignore' };
    const served = await serveFiles(riddle('Forgiving', source));
    expect((await play(served, [guess(-1)])).record).toMatchObject({ status: 'faulted' });
    expect((await play(served, [guess(-6)])).record).toMatchObject({ reward: 0 });
  });

  test('a step that hangs is a fault, and the next episode is not held up', async () => {
    const served = await serveFiles(riddle('Riddle', { train: 1 }, { timeouts: { tool: 2, verify: 1 } }));
    expect((await play(served, [guess(-8)])).record?.fault?.message).toContain('timeout');
    expect((await play(served, [guess('SOLVED')])).record).toMatchObject({ reward: 1 });
  });

  test('tp env check passes a class that works, and fails one whose episodes do not start', async () => {
    expect(await statusesOf(riddle('Riddle', BOTH))).toMatchObject({ tools: 'passed', empty: 'skipped' });
    const scored = riddle('Riddle', { ...BOTH, unfinished_reward: -1 });
    expect(await statusesOf(scored)).toMatchObject({ repeatable: 'passed' });
    expect(await statusesOf(riddle('Drifting', BOTH), 1)).toMatchObject({ empty: 'failed' });
  });

  test('a class that executes code is refused without the sandbox, whether that is detected or declared', async () => {
    const submit = (name: string) => `submit ${site.experiment('true')} --profile h200:1 --environment ${name}`;
    await push(classFiles('python_env', { train: 2 }, { name: 'detected' }));
    await push(classFiles('counter_env', { train: 2, executes_code: true }, { name: 'declared' }));
    for (const name of ['detected', 'declared'])
      expect((await site.refusal(submit(name))).message).toContain('TUNEPLANE_SANDBOX_IMAGE');
    site.configure({ sandbox_image: 'host' });
    expect(await site.run(submit('detected'))).toMatchObject({ state: 'succeeded' });
    site.configure({});
  });

  test.for([
    ['from subprocess import run\nrun([])', 'uses subprocess.run'],
    ['import sympy\nsympy.simplify', 'uses sympy.simplify'],
    ['import os as system\nrun = system.popen', 'uses os.popen'],
    ['import reasoning_gym\nreasoning_gym.create_dataset', 'uses reasoning_gym.create_dataset'],
    ['import ast, re\nre.compile("")\nast.literal_eval("1")\nmodel.eval()', undefined],
  ])('a module with %j gives the sign: %s', async ([content = '', sign]) => {
    const name = `signs-${content.length}`;
    const { warnings } = await push({ ...riddle('Riddle', { train: 1 }, { name }), 'riddle_env/later.py': content });
    expect(warnings.join().match(/uses [\w.]+/)?.[0]).toBe(sign);
  });

  test('MCP tools work in the sandbox', async () => {
    const served = await serveFiles(classFiles('counter_env', { train: 1, executes_code: true }));
    expect((await play(served, COUNTER_SCRIPTS.counted.turns)).record).toMatchObject({ reward: 1 });
  });

  test("a project that asks for OpenEnv's former package gets this release alone", async () => {
    const project = '[project]\nname = "riddles"\nversion = "1"\ndependencies = ["openenv-core[core]>=0.2.2"]\n';
    const dir = site.folder({ ...riddle('Riddle', BOTH, { name: 'former' }), 'riddle_env/pyproject.toml': project });
    await site.json(['env', 'push', dir]);
    const lock = readFileSync(join(dir, 'source.lock'), 'utf8');
    expect(lock).toMatch(/^openenv==0\.10\.0 /m);
    expect(lock).not.toMatch(/^openenv-core(?!.*'never')/m);
  });
});
