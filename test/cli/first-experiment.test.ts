import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { INSTALL_ROOT } from '../../src/installation/installation.ts';
import { Deployment } from '../support/deployment/deployment.ts';
import { fixture, jsonl, writeFiles } from '../support/files.ts';
import { lacks } from '../support/machine/needs.ts';

describe.skipIf(await lacks('python3'))('what "init", "env init" and "new" write', () => {
  const site = Deployment.forSuite({ fault_action: 'warn' });
  const here = { cwd: join(site.dir, 'my-project') };
  let trained: Awaited<ReturnType<Deployment['json']>>;

  beforeAll(async () => {
    const readme = readFileSync(join(INSTALL_ROOT, 'README.md'), 'utf8');
    const [block = ''] = /^tp init [^`]*/m.exec(readme) ?? [];
    let cwd = site.dir;
    for (const line of block.trim().split(/ && |\n/)) {
      const [program, ...words] = line.replace(/ +#.*/, '').replaceAll('~/', '').split(' ');
      if (program === 'cd') cwd = join(cwd, ...words);
      else {
        const reply = await site.json(words, { cwd });
        if (words[0] === 'submit') trained ??= reply;
      }
    }
  });

  test("learns by the README's commands", async () => {
    const [{ report }] = trained.steps;
    expect(report).toMatchObject({ tasks: 200, held_out: 'clean' });
    expect(report.interval[0]).toBeGreaterThan(0.9);
    const untrained = await site.run('eval . --environment sums', { cwd: join(here.cwd, 'experiments/my-agent') });
    expect(untrained.report?.score).toBe(1 / 8);
    expect(trained.groups.count).toBe(20 * 16);
  });

  test('has an environment that passes every check', async () => {
    await site.json('env check environments/sums', here);
  });

  test('saves a checkpoint at each step that it validates, on tasks that it does not learn from', async () => {
    expect(readdirSync(trained.out_dir).sort()).toEqual([10, 15, 20, 5].map((step) => `checkpoint-${step}`));
    const episodes = await site.api().episodeSummaries(trained.run_id, { limit: 10_000 });
    const validated = episodes.filter(({ validation }) => validation);
    expect(new Set(validated.map(({ train_step }) => train_step))).toEqual(new Set([5, 10, 15, 20]));
    const heldBack = new Set(validated.map(({ task_id }) => task_id));
    expect(heldBack.size).toBe(40);
    expect(episodes.filter(({ validation, task_id }) => !validation && heldBack.has(task_id))).toEqual([]);
  });

  test('evaluates the checkpoint that --step names, and fails on one that is not there', async () => {
    const evaluate = `eval my-agent --run-id ${trained.run_id} --limit 8 --step`;
    expect((await site.run(`${evaluate} 5`, here)).log).toMatch(/Starting from .*checkpoint-5\./);
    const { run_id } = await site.json(`${evaluate} 6 --wait`, here, 1);
    expect(await site.log(run_id)).toContain('has no checkpoint-6');
  });

  test('takes keys that are no numbers, any spelling of a number, and other folders in its output', async () => {
    const train = 'train=mkdir "$TUNEPLANE_OUT_DIR/checkpoint-best" && python3 train.py learning_rate=1E-3 steps=2E0';
    const set = [train, 'version=1.2.3', 'data_dir=.', 'save_steps=0', 'tasks_per_step=1', 'validation=0'];
    const words = ['submit', 'my-agent', '--environment=sums', ...set.map((one) => `--set=${one}`)];
    expect(readdirSync((await site.run(words, here)).out_dir).sort()).toEqual(['checkpoint-2', 'checkpoint-best']);
  });

  test.each(['shuffled', 'constant'])('does not learn from %s rewards', async (kind) => {
    writeFiles(join(here.cwd, 'experiments/my-agent'), { 'uninformative.py': fixture('jobs/uninformative.py') });
    const submit = 'submit my-agent --environment sums --then eval --wait --set'.split(' ');
    const { steps } = await site.json([...submit, `train=python3 uninformative.py ${kind}`], here);
    expect(steps[0].report.interval[1]).toBeLessThan(0.5);
  });

  test('plays a mix with an environment that has tools, few workers, no numbers and faults', async () => {
    const verifier = { kind: 'plugin', entry: 'plugin/coin.py:verify' };
    const tasks = ['Heads?', 'Tails?', '...'].map((prompt) => ({ prompt, broken: 'verifier' }));
    await site.pushEnvironment(
      { name: 'coin', verifier, tools: 'plugin/coin.py:Coin', max_workers: 2, reward_range: [1, 2] },
      { 'train.jsonl': jsonl(tasks), 'plugin/coin.py': fixture('plugins/coin.py') },
    );
    const sizes = '--set steps=2 --set tasks_per_step=8 --set group_size=3 --set validation=0';
    const { environments } = await site.run(`submit my-agent --environment sums --environment coin ${sizes}`, here);
    const played = environments.map(({ episodes }) => episodes.scored + episodes.faulted);
    expect(played.reduce((sum, count) => sum + count)).toBe(2 * 8 * 3);
    expect(Math.min(...played)).toBeGreaterThan(0);
  });
});
