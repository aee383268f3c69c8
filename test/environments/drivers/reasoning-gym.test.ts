// The real reasoning-gym from PyPI. test/full/reasoning-gym.test.ts tries all of its datasets.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { Deployment } from '../../support/deployment/deployment.ts';
import { completion, scriptedService } from '../../support/deployment/service.ts';
import { gymFiles, ownRewards } from '../../support/drivers/reasoning-gym.ts';
import { serveFiles, type Wire } from '../../support/episodes/served.ts';
import { folderOf } from '../../support/files.ts';
import { lacks } from '../../support/machine/needs.ts';
import { shareSourcePackages } from '../../support/machine/source-packages.ts';

const skip = await lacks('bubblewrap', 'python3.10 or later', 'g++');
const tagged = (answer: unknown) => `Let me see.\n<answer>${answer}</answer>`;

async function rewardsOf(wire: Wire, replies: string[]): Promise<unknown[]> {
  const rewards = [];
  for (const reply of replies) {
    await wire.reset({ index: 0 });
    const { data } = await wire.say(reply);
    rewards.push(data.reward ?? data.code);
  }
  return rewards;
}

describe.skipIf(skip)('from the import to a report', () => {
  const site = Deployment.forSuite();
  const dir = join(site.dir, 'legs');
  const manifest = join(dir, 'environment.yaml');
  const tasksOf = async (split: 'train' | 'eval') =>
    (await site.api().tasks({ ref: 'legs@1.0.0', split, offset: 0, limit: 100 })).tasks;
  let pushed: { digest: string; splits: object };

  beforeAll(async () => {
    shareSourcePackages(site.home.home);
    await site.json(['env', 'import', 'reasoning-gym', 'leg_counting', dir]);
    writeFileSync(manifest, readFileSync(manifest, 'utf8').replace('2000', '60').replace('200', '6'));
    pushed = await site.json(['env', 'push', dir]);
  });

  test('the splits have the sizes asked for, and no task twice', async () => {
    expect(pushed.splits).toEqual({ train: 60, eval: 6 });
    const prompts = [...(await tasksOf('train')), ...(await tasksOf('eval'))].map(({ prompt }) =>
      JSON.stringify(prompt),
    );
    expect(new Set(prompts).size).toBe(66);
    expect(prompts[0]).toContain('<answer>');
  });

  test('a second push gives the same version, and one with another lock does not', async () => {
    expect(await site.json(['env', 'push', dir])).toMatchObject({ created: false, digest: pushed.digest });
    const lock = readFileSync(join(dir, 'source.lock'), 'utf8');
    expect(lock).toMatch(/^reasoning-gym==0\.1\.25 .*\n +--hash=sha256:/m);
    expect(lock).not.toMatch(/https?:/);
    writeFileSync(join(dir, 'source.lock'), `${lock}# Another lock.\n`);
    expect(await site.refusal(['env', 'push', dir])).toMatchObject({ code: 'version_exists' });
  });

  test('an evaluation gives a report, and its rollouts can be scored again', async () => {
    const tasks = await tasksOf('eval');
    const model = await scriptedService(({ body }) => {
      const task = tasks.find(({ prompt }) => JSON.stringify(prompt) === JSON.stringify(body.messages));
      return { body: completion(tagged(task && task.index < 3 ? task.columns?.answer : 'none')) };
    });
    const run = await site.run(`eval --environment legs --model-url ${model.url}/v1 --model half`);
    expect(run.report).toMatchObject({ score: 0.5, tasks: 6 });
    const later = { dataset: 'leg_counting', train: 3, eval: 6 };
    await site.json(['env', 'push', site.folder(gymFiles(later, { name: 'legs', version: '2.0.0' }))]);
    const { report } = await site.run(`job rescore ${run.run_id}`);
    expect(report).toMatchObject({ environment: 'admin/legs@2.0.0', score: 0.5 });
  });

  test('a user who may only train learns nothing that the eval split could be made from', async () => {
    const source = { dataset: 'leg_counting', seed: 271828, train: 5, eval: 2 };
    await site.json(['env', 'push', site.folder(gymFiles(source, { name: 'seeded' }))]);
    site.tokens.bob = (await site.api().addUser('bob')).token;
    await site.json('env share seeded bob');
    const shownTo = async (user?: string) =>
      JSON.stringify(await site.api(user).artifact('environment', 'admin/seeded'));
    expect(await shownTo()).toContain('"seed":271828');
    expect(await shownTo('bob')).not.toContain('271828');
    const { spec } = await site.run(`submit ${site.experiment('true')} --profile h200:1 --environment seeded`);
    expect(spec?.environments).toMatchObject([{ task_count: 5, serving: { source: { train: 5 } } }]);
    for (const key of ['eval', 'seed']) expect(spec?.environments[0]).not.toHaveProperty(`serving.source.${key}`);
  });

  test('a dataset whose scorer executes the reply is refused without a sandbox of our own', async () => {
    await site.json(['env', 'push', site.folder(gymFiles({ dataset: 'spiral_matrix', train: 2 }))]);
    const submit = `submit ${site.experiment('true')} --profile h200:1 --environment gym`;
    expect((await site.refusal(submit)).message).toContain('TUNEPLANE_SANDBOX_IMAGE');
    site.configure({ sandbox_fusion_url: (await scriptedService(() => ({ body: '"pong"' }))).url });
    expect((await site.refusal(submit)).message).toContain('which an external Sandbox Fusion server does not have');
    site.configure({ sandbox_image: 'host' });
    expect(await site.run(submit)).toMatchObject({ state: 'succeeded' });
    site.configure({});
  });

  test.for([
    [{ dataset: 'leg_countin', train: 2 }, 'Did you mean leg_counting?'],
    [{ dataset: 'leg_counting', train: 2, config: { legs: 3 } }, 'Its keys are min_animals'],
    [{ dataset: 'prime_factorization', train: 8, eval: 4, config: { max_value: 10 } }, 'only about 9 different tasks'],
    [{ dataset: 'leg_counting', train: 2, config: { seed: 1 } }, '"seed" goes beside "config"'],
    [{ dataset: 'leg_counting' }, 'give it "train", "eval" or both'],
    [{ dataset: 'leg_counting', train: 2, python: '3.8' }, 'runs on 3.10 to 3.14'],
  ] as const)('the source %j is refused', async ([source, message]) => {
    expect((await site.refusal(['env', 'push', site.folder(gymFiles(source))])).message).toContain(message);
  });

  test('a manifest cannot have both a source and tasks', async () => {
    const files = gymFiles({ dataset: 'leg_counting', train: 2 }, { tasks: { train: 'train.jsonl' } });
    expect((await site.refusal(['env', 'push', site.folder(files)])).message).toContain('"source" stands in place');
  });

  test('a requirement that does not exist is named, with what to do', async () => {
    const files = gymFiles({ dataset: 'leg_counting', train: 2, requirements: ['sympy==0.0.404'] });
    const { error } = await site.json(['env', 'push', site.folder(files)], {}, 1);
    expect(error.message).toMatch(/Correct its requirements.*sympy==0\.0\.404/s);
  });
});

describe.skipIf(skip)('rewards', () => {
  test("are reasoning-gym's own, and an answer that is Python earns nothing and changes nothing", async () => {
    const { connect, environment } = await serveFiles(gymFiles({ dataset: 'countdown', train: 1 }));
    const [wire, { answer }] = [await connect(), environment.tasks.at(0)];
    const honest = [answer, `(${answer}) + 1`, '1.5e1 + 2', 'I do not know', ''].map(tagged);
    const own = await ownRewards('countdown', honest);
    expect(own[0]).toBe(1);
    expect(await rewardsOf(wire, honest)).toEqual(own);

    const file = join(folderOf(), 'made');
    const peeking = "__import__('sys')._getframe(3).f_locals['entry']['metadata']['target']";
    const throughText = `S(sstr(${answer}))`;
    const programs = [`open(${JSON.stringify(file)}, 'w')`, peeking, 'exit(0)', throughText].map(tagged);
    expect(await rewardsOf(wire, programs)).toEqual(Array(4).fill(own[3]));
    expect(existsSync(file)).toBe(false);
  });

  test('come from the answer alone, and a reply that makes the scorer raise is a wrong one', async () => {
    const { connect, environment, episodes } = await serveFiles(gymFiles({ dataset: 'prime_factorization', train: 1 }));
    const { answer } = environment.tasks.at(0);
    const replies = [tagged(answer), `So it is \\boxed{${answer}}.`, `${answer}`, `<think>${tagged(answer)}`];
    expect(await rewardsOf(await connect(), [...replies, tagged('no idea')])).toEqual([1, 1, 1, 0, 0]);
    expect(episodes.at(-1)).toMatchObject({ status: 'scored', unreadable: true });
    await expect(ownRewards('prime_factorization', [tagged('no idea')])).rejects.toThrow('ValueError');
  });

  test('a scorer that hides its own failure behind a 0 is a fault here', async () => {
    const { environment } = await serveFiles(gymFiles({ dataset: 'simple_integration', train: 1 }));
    const task = environment.tasks.at(0);
    const rollout = { text: tagged(task.answer), steps: [], state: {} };
    // It is the pickle of {"answer": "x", "metadata": {}}. The scorer catches the KeyError, and gives 0.
    const entry = Buffer.from('(dVanswer\nVx\nsVmetadata\n(ds.').toString('base64');
    const damaged = { ...task, json: JSON.stringify({ ...JSON.parse(task.json), entry }) };
    const score = async (one: typeof task) => environment.driver.scoreStored?.(one, rollout, Date.now() + 120_000);
    expect(await score(task)).toMatchObject({ reward: 1 });
    await expect(score(damaged)).rejects.toThrow("it no longer gives full marks to the task's reference");
  });
});
