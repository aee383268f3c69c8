import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import type { Run } from '../../../src/contract/api/runs.ts';
import { Deployment, FOREVER } from '../../support/deployment/deployment.ts';
import { endingIn, type LiveRun, liveRun, startRun } from '../../support/episodes/live-run.ts';

const site = Deployment.forSuite();
const idle = () => site.experiment({ train: FOREVER, eval: 'true', rate: 0, lora: { r: 1 } });

/** Posts one validation episode for each reward, and saves that step unless told not to. */
async function validate(run: LiveRun, train_step: number, rewards: (number | null)[], { saves = true, from = 0 } = {}) {
  await run.sendEpisodes(
    ...rewards.map((reward, at) => ({ ...endingIn(reward), train_step, validation: true, task_id: `t${from + at}` })),
  );
  if (saves) mkdirSync(join((await run.status()).out_dir, `checkpoint-${train_step}`), { recursive: true });
}

const bestStep = async (experiment: string, runId: string) =>
  (await site.json(`eval ${experiment} --run-id ${runId} --step best --dry-run`)).variables.TUNEPLANE_CHECKPOINT_STEP;

beforeAll(async () => {
  await site.pushEnvironment();
  await site.addUsers('bob');
});

describe('a sweep', () => {
  test('runs each combination as a job under the quota, and stops as one', async () => {
    await site.json('admin set-quota bob --jobs 1');
    const bob = { as: 'bob' };
    const sweep = await site.json(`sweep ${idle()} --set-grid rate=1e-5,0.5 --set-grid lora.r=[1,2],8`, bob);
    const runs = await Promise.all(sweep.run_ids.map((id: string) => site.api('bob').run(id)));
    expect(
      runs.map(({ spec }) => /"rate": (\S+),\s+"lora": \{\s*"r": (.*?)\s*\}/s.exec(spec.config)?.slice(1)),
    ).toEqual([
      ['1.0e-5', '[ 1, 2 ]'],
      ['1.0e-5', '8'],
      ['0.5', '[ 1, 2 ]'],
      ['0.5', '8'],
    ]);
    expect(runs.slice(1).map(({ state }) => state)).toEqual(Array(3).fill('queued'));
    const [newest] = await site.json('job ls', bob);
    expect(newest.differs).toEqual({ rate: 0.5, 'lora.r': 8 });
    expect((await site.tp('job ls', bob)).stdout).toContain('rate=0.00001 lora.r=[1,2]');
    expect((await site.json(`job stop-sweep ${sweep.sweep_id}`, bob)).stopped).toEqual(sweep.run_ids);
    const ended: Run[] = await site.json(`job ls --sweep ${sweep.sweep_id}`, bob);
    expect(ended.map(({ state }) => state)).toEqual(Array(4).fill('stopped'));
    expect(ended.slice(1).map(({ started_at }) => started_at)).toEqual([null, null, null]);
  });

  test.for([
    ['--set-grid train=true,', '--set train=true', 'train is set twice'],
    ['--set-grid rate=1,1', '--dry-run', 'rate has 1 twice'],
    ['--set-grid rate', '--dry-run', 'write key=a,b'],
    ['--set-grid rate=1,2', '--output-dataset rows@v1', 'Only one run could publish'],
    ['--set-grid train=true,""', '--wait', 'Nothing was submitted, as train= is refused'],
  ])('with %s %s is refused whole', async ([grid, more, cause]) => {
    const before = await site.api().runs({ limit: 100 });
    expect((await site.refusal(`sweep ${idle()} ${grid} ${more}`)).message).toContain(cause);
    expect(await site.api().runs({ limit: 100 })).toHaveLength(before.length);
  });

  test("is ranked by each run's best validation, whatever its training scored, and is closed to others", async () => {
    const { sweep_id, run_ids } = await site.json(`sweep ${idle()} --environment sums --set-grid rate=1,2,3`);
    const [first, second] = [await liveRun(site, run_ids[0]), await liveRun(site, run_ids[1])];
    await first.sendEpisodes({ reward: 1, train_step: 1 });
    await validate(first, 1, [0, 1, 0, 0]);
    // Until training goes on, its only validation may still be under way.
    expect((await site.api().runs({ sweep: sweep_id })).map(({ rank }) => rank)).toEqual([null, null, null]);
    await first.sendEpisodes({ reward: 1, train_step: 2 });
    await validate(first, 0, [1, 1, 1, 1], { saves: false });
    await validate(second, 1, [1, 1, 1, 0]);
    await validate(second, 2, [0, 0, 0, 0]);
    const listed = await site.tp(`job ls --sweep ${sweep_id} --json`);
    expect(JSON.parse(listed.stdout)).toMatchObject([
      { run_id: second.id, rank: 1, validation: { step: 1, value: 0.75 }, sweep: { settings: { rate: '2' } } },
      { run_id: first.id, rank: 2, validation: { step: 1, value: 0.25 } },
      { run_id: run_ids[2], rank: null, validation: null },
    ]);
    expect(listed.stderr).not.toContain('different tasks');
    await validate(first, 2, [1, 1, 1, 1], { from: 4 });
    expect((await site.tp(`job ls --sweep ${sweep_id}`)).stderr).toContain('validated on different tasks');

    for (const command of ['ls --sweep', 'stop-sweep'])
      expect((await site.refusal(`job ${command} ${sweep_id}`, { as: 'bob' })).code).toBe('not_found');
    await site.json(`job share ${first.id} bob`);
    expect((await site.refusal(`job stop-sweep ${sweep_id}`, { as: 'bob' })).code).toBe('forbidden');
    await site.stopAll();
  });

  test('is won neither by faulting where it would fail, nor without a checkpoint', async () => {
    const { sweep_id, run_ids } = await site.json(`sweep ${idle()} --environment sums --set-grid rate=1,2,3`);
    const played = [
      [1, 1, 1, -1],
      [1, 1, null, null],
      [1, 1, 1, 1],
    ];
    for (const [position, rewards] of played.entries()) {
      const run = await liveRun(site, run_ids[position]);
      await validate(run, 1, rewards, { saves: position < 2 });
      await run.sendEpisodes({ reward: 1, train_step: 2 });
      await run.stop();
    }
    expect(await site.json(`job ls --sweep ${sweep_id}`)).toMatchObject([
      { rank: 1, validation: { value: 0.5, at_worst: 0.5 } },
      { rank: 2, validation: { value: 1, unscored: 2, at_worst: 0 } },
      { rank: null, validation: { value: 1, saved: false } },
    ]);
  });

  test('that is waited for ends with its --then steps, and is ranked by a loss that its jobs report', async () => {
    const script = `import { report } from 'tuneplane';
      import { readFileSync } from 'node:fs';
      report.log({ 'validation/loss': Number(/loss"?: (\\d)/.exec(readFileSync('config.yaml', 'utf8'))[1]) }, 5);
      await report.finish();`;
    const experiment = site.experiment({ train: 'node train.mjs', export: 'true', loss: 0 }, { 'train.mjs': script });
    const { runs } = await site.json(`sweep ${experiment} --set-grid loss=3,2 --then export --wait`);
    expect(runs.map(({ validation }: Run) => validation)).toMatchObject([
      { metric: 'loss', value: 2, step: 5 },
      { metric: 'loss', value: 3, step: 5 },
    ]);
    expect((await site.json(`job ls --exp ${experiment}`)).map(({ state }: Run) => state)).toEqual(
      Array(4).fill('succeeded'),
    );
  });
});

test('a config with many aliases is listed, with what differs', async () => {
  const uses = Array.from({ length: 150 }, (_, index) => `key${index}: {<<: *base}\n`).join('');
  const experiment = site.experiment('true', { 'config.yaml': `train: "true"\nrate: 1\nbase: &base {a: 1}\n${uses}` });
  for (const rate of [1, 2]) await site.run(`submit ${experiment} --set rate=${rate}`);
  expect((await site.json(`job ls --exp ${experiment}`)).map(({ differs }: Run) => differs)).toEqual([
    { rate: 2 },
    { rate: 1 },
  ]);
});

test('--step best takes the saved step with the best whole validation, also from a run that was resumed', async () => {
  const run = await startRun(site, 'submit --environment sums');
  const { experiment } = await run.status();
  await run.sendEpisodes({ reward: 1, train_step: 1 });
  const refusal = await site.refusal(`eval ${experiment} --run-id ${run.id} --step best`);
  expect(refusal.message).toContain('has no whole validation');

  await validate(run, 0, [1, 1, 1, 1], { saves: false });
  await validate(run, 10, [1, 1, 1, 0]);
  await validate(run, 20, [1, 0, 0, 0]);
  await validate(run, 30, [1, 1, null, null]);
  await validate(run, 40, [1]);
  expect(await bestStep(experiment, run.id)).toBe('10');
  expect((await site.json(`eval ${experiment} --run-id ${run.id} --step best --dry-run`)).warnings).toEqual([
    expect.stringMatching(/^step 0 of .* has no checkpoint, so step 10 is taken/),
    expect.stringContaining('judged by its worst case'),
  ]);

  await run.stop();
  const resumed = await liveRun(site, await site.start(`job resume ${run.id}`));
  await validate(resumed, 50, [1, 1, 0, 0]);
  expect(await bestStep(experiment, resumed.id)).toBe('10');
  await validate(resumed, 10, [0, 0, 0, 0]);
  expect(await bestStep(experiment, resumed.id)).toBe('50');
});
