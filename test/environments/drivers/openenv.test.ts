// The real OpenEnv from PyPI. test/full/openenv-classes.test.ts has the classes that are refused, and the rarer failures.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { Deployment } from '../../support/deployment/deployment.ts';
import { completion, scriptedService } from '../../support/deployment/service.ts';
import { classFiles, keepLockOf, ownRewards, play } from '../../support/drivers/openenv.ts';
import { serveFiles } from '../../support/episodes/served.ts';
import { fixturePath, folderOf } from '../../support/files.ts';
import { lacks } from '../../support/machine/needs.ts';
import { shareSourcePackages } from '../../support/machine/source-packages.ts';
import { RIDDLE_SCRIPTS, rewardsOf } from '../../support/openenv/scripts.ts';
import { type StockServer, stockServer } from '../../support/openenv/stock-server.ts';

const skip = await lacks('bubblewrap', 'python3.10 or later');
const guess = (number: unknown) => ({ tool: 'act', arguments: `{"number": ${number}}` });

describe.skipIf(skip)('from the import to a report', () => {
  const site = Deployment.forSuite();
  const [folder, dir] = [fixturePath('openenv/riddle_env'), join(site.dir, 'riddles')];
  const tasksOf = async (split: 'train' | 'eval') =>
    (await site.api().tasks({ ref: 'riddles@1.0.0', split, offset: 0, limit: 100 })).tasks;

  beforeAll(async () => {
    shareSourcePackages(site.home.home);
    await site.json(['env', 'import', 'openenv', folder, dir]);
    const manifest = join(dir, 'environment.yaml');
    const imported = readFileSync(manifest, 'utf8');
    writeFileSync(manifest, `${imported.replace('1000', '24').replace('100', '4')}  reset: {most: 30}\n`);
    await site.json(['env', 'push', dir]);
    keepLockOf(dir);
  });

  test.for(['push', 'check'])('tp env %s of the bare folder names the import', async (command) => {
    expect((await site.refusal(['env', command, folder])).message).toContain(`tp env import openenv ${folder}`);
  });

  test('no task occurs twice, although the seeds give only 30 different ones', async () => {
    const [train, held] = [await tasksOf('train'), await tasksOf('eval')];
    expect([train.length, held.length]).toEqual([24, 4]);
    expect(new Set([...train, ...held].map(({ prompt }) => prompt)).size).toBe(28);
  });

  test('an evaluation gives a report', async () => {
    const [known] = await tasksOf('eval');
    const model = await scriptedService(({ body: { messages } }) => {
      if (messages.length > 1) return { body: completion('I give up.') };
      const number = messages[0].content === known?.prompt ? 2 * messages[0].content.match(/\d+/) : 0;
      const tool_calls = [{ function: { name: 'act', arguments: { number } } }];
      return { body: { choices: [{ finish_reason: 'tool_calls', message: { tool_calls } }] } };
    });
    const run = await site.run(`eval --environment riddles --model-url ${model.url}/v1 --model m`);
    expect(run.report).toMatchObject({ score: (1 - 3 * 0.25) / 4, tasks: 4 });
  });
});

describe.skipIf(skip)("beside OpenEnv's own server", () => {
  let stock: StockServer;
  beforeAll(async () => {
    stock = await stockServer();
  });
  afterAll(() => stock?.close());

  test('the same moves get the same rewards, its hidden failures are faults, and the answer stays unseen', async () => {
    const served = await serveFiles(classFiles('riddle_env', { train: 2, reward: 'sum' }));
    const rewards: Record<string, unknown> = {};
    for (const [name, { turns }] of Object.entries(RIDDLE_SCRIPTS))
      rewards[name] = (await play(served, turns)).record?.reward;
    expect(rewards).toEqual(rewardsOf(RIDDLE_SCRIPTS, 'sum'));

    const { reset, prompt } = JSON.parse(served.environment.tasks.at(1).json);
    const answer = 2 * prompt.match(/\d+/);
    const honest = [[answer], [0, 1, answer], [0, -9, answer]];
    const failing = [[-5], [-6], [-7]];
    const games = [...honest, ...failing];
    const own = await ownRewards(
      `${stock.url}/Riddle`,
      games.map((numbers) => ({ reset, actions: numbers.map((number) => ({ number })) })),
    );
    const ours = [];
    for (const numbers of games) ours.push((await play(served, numbers.map(guess), 1)).record);
    expect(own).toEqual([[1], [-0.25, -0.25, 1], [-0.25, null, 1], [0], [0], [0]]);
    expect(ours.slice(0, 3).map((one) => one?.details)).toEqual(own.slice(0, 3).map((one) => ({ step_rewards: one })));
    expect(ours.slice(3)).toMatchObject([
      { reward: null, fault: { detail: expect.stringContaining('reported an error in "metadata.error"') } },
      { reward: null, fault: { message: 'the class logged an exception and went on' } },
      { reward: null, fault: { message: 'the class applied a rubric that it does not have' } },
    ]);

    // The observations, the last one's epilogue and the exception's message all hold the answer.
    const shown = [
      (await play(served, [guess(0), guess('SOLVED')], 1)).frames,
      (await play(served, [guess(-1)], 1)).frames,
      JSON.stringify((await served.http('/hosted/tasks', { split: 'train' })).body),
    ];
    expect(shown.map((text) => text.includes(prompt))).toEqual([true, true, true]);
    expect(shown.join()).not.toMatch(new RegExp(`\\b${answer}\\b|seed|half`));
  });
});

describe.skipIf(skip)("a class that executes the policy's code", () => {
  test('runs in the sandbox, where code reaches no file, server or episode outside its own', async () => {
    const served = await serveFiles(classFiles('python_env', { train: 2 }));
    expect(served.environment.serving.sandbox_required).toBe(true);
    const outputOf = async (wire: Awaited<ReturnType<typeof served.connect>>, program: string) =>
      (await wire.say(program)).data.observation?.text;
    const [first, second] = [await served.connect(), await served.connect()];
    await Promise.all([first.reset({ index: 0 }), second.reset({ index: 1 })]);

    const outside = join(folderOf(), 'made');
    expect(await outputOf(first, `open(${JSON.stringify(outside)}, 'w')`)).toBe('FileNotFoundError');
    expect(await outputOf(first, "open('task.txt', 'a')")).toMatch(/OSError|PermissionError/);
    expect(existsSync(outside)).toBe(false);

    const { url } = await scriptedService(() => ({ body: {} }));
    expect((await fetch(url)).ok).toBe(true);
    const connect = `import socket; socket.create_connection(('127.0.0.1', ${new URL(url).port}))`;
    expect(await outputOf(first, connect)).toBe('ConnectionRefusedError');

    const leave = "import sys; sys.left = 1\nfor path in ['left', '/tmp/left', '/dev/shm/left']: open(path, 'w')";
    const look = `import os, sys
found = [top for root in ['/tmp', '/dev/shm', os.environ['HOME'], '.'] for top, _, names in os.walk(root) if 'left' in names]
print(bool(found), hasattr(sys, 'left'), sum(name.isdigit() for name in os.listdir('/proc')) <= 2)`;
    await outputOf(first, leave);
    expect(await outputOf(first, look)).toBe('True True True');
    expect(await outputOf(second, look)).toBe('False False True');
    expect((await first.say('print(2 ** 2)')).data).toMatchObject({ reward: 1, done: true });
    await first.reset({ index: 0 });
    expect(await outputOf(first, look)).toBe('False False True');
  });
});
