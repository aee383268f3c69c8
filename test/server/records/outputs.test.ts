import { existsSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { Deployment, FOREVER } from '../../support/deployment/deployment.ts';
import { fixture } from '../../support/files.ts';
import { lacks } from '../../support/machine/needs.ts';

const site = Deployment.forSuite();
const bob = { as: 'bob' };
const inOut = (script: string) => `cd "$TUNEPLANE_OUT_DIR"; ${script}`;
const lacksBubblewrap = await lacks('bubblewrap');
beforeAll(async () => {
  await site.addUsers('bob');
  await site.pushEnvironment();
});

test('a download has the output and its inner links, and nothing that a link leads out to', async () => {
  const links = `ln -s "$PWD/step-1" latest; ln -s '${site.home.localToken}' token; ln -s '${site.home.state}' state; mkfifo pipe`;
  const run = await site.run(
    `submit ${site.experiment(inOut(`mkdir step-1; printf '\\377weights' > step-1/model; ${links}`))}`,
  );
  expect((await site.json('job download')).skipped).toEqual(['state', 'token']);
  const dir = join(site.project, run.run_id);
  expect(readdirSync(dir)).toEqual(['latest', 'step-1']);
  expect(readlinkSync(join(dir, 'latest'))).toBe('step-1');
  expect(readFileSync(join(dir, 'latest/model'), 'latin1')).toBe('\xffweights');

  expect((await site.json('job download --path latest -o part')).files).toMatchObject([
    { path: 'latest' },
    { path: 'step-1/model' },
  ]);
  expect((await site.refusal('job download')).code).toBe('already_exists');
  expect((await site.json('job download --path step-1/model --overwrite')).files).toHaveLength(1);
  for (const path of ['token', 'state/local-token.json', '../logs/job.log', 'pipe', 'step-1']) {
    await expect(site.api().outputFile(run.run_id, path), path).rejects.toMatchObject({ code: 'not_found' });
  }
});

test('deleting removes an ended run whole, unless another still reads it', async () => {
  const run = await site.run(`submit ${site.experiment(inOut('echo x > model'))}`);
  const reader = await site.start(`submit ${site.experiment(FOREVER)} --init-from run/${run.run_id}/checkpoint`);
  expect((await site.refusal(`job delete ${reader}`)).message).toContain('tp job stop');
  expect((await site.refusal(`job delete ${run.run_id}`)).message).toContain(reader);
  await site.json(`job stop ${reader}`);
  await site.json(`job delete ${run.run_id}`);
  expect(existsSync(join(run.out_dir, '..'))).toBe(false);
  expect((await site.refusal(`job status ${run.run_id}`)).code).toBe('not_found');
  expect((await site.json(`job status ${reader}`)).lineage.input_run_id).toBe(run.run_id);
});

test.skipIf(lacksBubblewrap)(
  "--init-from and --run-id mount a run's output read-only, for those who may see that run",
  async () => {
    const { run_id } = await site.run(`submit ${site.experiment(inOut('echo weights > model'))}`);
    const reader = site.experiment(
      'cat "$TUNEPLANE_CHECKPOINT_DIR/model"; rm "$TUNEPLANE_CHECKPOINT_DIR/model" || true',
    );
    expect((await site.refusal(`submit ${reader} --init-from ${run_id}`, bob)).code).toBe('not_found');
    await site.json(`job share ${run_id} bob`);
    for (const command of [`submit ${reader} --init-from`, `eval ${reader} --run-id`]) {
      expect((await site.run(`${command} ${run_id}`, bob)).log).toMatch(/^weights\n.*Read-only file system/);
    }
  },
);

test("an evaluation's output cannot feed training", async () => {
  const experiment = site.experiment('true');
  const { run_id } = await site.run(`eval ${experiment} --environment sums`);
  for (const command of [`submit ${experiment} --init-from`, `export ${experiment} --run-id`]) {
    expect((await site.refusal(`${command} ${run_id}`)).message).toContain('held-out');
  }
});

test('resuming goes on from the output with the same spec, and keeps the lineage and the steps to follow', async () => {
  const count =
    'n=$(($(cat latest 2>/dev/null || echo 0) + 1)); echo $n > step-$n; ln -sf "$PWD/step-$n" latest; echo "step $n $MINE"';
  const name = site.experiment({
    train: inOut(`${count}; test $n = 3`),
    export: 'cat "$TUNEPLANE_CHECKPOINT_DIR/latest"',
  });
  const first = await site.json(`submit ${name} --environment sums --env-var MINE=kept --then export --wait`, {}, 1);
  site.experiment('echo edited since', {}, name);
  await site.pushEnvironment({ version: '2.0.0' });
  const second = await site.json('job resume --wait', {}, 1);
  const third = await site.run('job resume');

  expect(third.log).toContain('step 3 kept');
  expect(third.lineage.resumed_from).toEqual([second.run_id, first.run_id]);
  expect({ ...third.spec, run_id: 0, lineage: 0 }).toEqual({ ...first.spec, run_id: 0, lineage: 0 });
  expect(readdirSync(first.out_dir)).toEqual(['latest', 'step-1']);
  expect([first, second].flatMap((run) => run.follow_up_run_ids)).toEqual([]);
  expect(await site.log(third.follow_up_run_ids[0] ?? '')).toMatch(/(^|\n)3\n$/);
  expect((await site.refusal(`job resume ${third.run_id}`)).message).toContain('--init-from');
});

test('--then queues an evaluation and an export after success, on that run', async () => {
  const says = `echo "$NRL_TRAIN_RUN_ID \${TUNEPLANE_JOB_ENVIRONMENT_SPLIT:-no split}" $(cat "$TUNEPLANE_CHECKPOINT_DIR/model")`;
  const config = { train: inOut('echo 7888 > model'), eval: `node play.mjs 7888; ${says}`, export: says };
  const run = await site.run(
    `submit ${site.experiment(config, { 'play.mjs': fixture('jobs/play.mjs') })} --environment sums@1.0.0 --then eval --then export`,
  );
  expect(await Promise.all(run.follow_up_run_ids.map((id) => site.ended(id)))).toMatchObject([
    {
      operation: 'eval',
      environment: { ref: 'admin/sums@1.0.0' },
      episodes: { mean_reward: 1 },
      log: expect.stringContaining(`${run.run_id} eval 7888`),
    },
    { operation: 'export', environment: null, log: expect.stringContaining(`${run.run_id} no split 7888`) },
  ]);
});
