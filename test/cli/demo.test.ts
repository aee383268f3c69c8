import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { INSTALL_ROOT } from '../../src/installation/installation.ts';
import { Deployment } from '../support/deployment/deployment.ts';

const EXAMPLE = join(INSTALL_ROOT, 'examples/calculator');

test('the demo takes the held-out score from about chance to at least 0.9', async () => {
  const site = Deployment.forTest();
  const { before, after, runs } = await site.json('demo');
  // Of 24 possible moves one or two are right, so chance is about 0.06.
  expect(before).toBeLessThan(0.15);
  expect(after).toBeGreaterThanOrEqual(0.9);
  expect(await site.api().run(runs.after)).toMatchObject({
    environment: { split: 'eval' },
    episodes: { scored: 120, mean_reward: after },
    lineage: { input_run_id: runs.training },
    report: { score: after, contamination: null, times_evaluated: 2 },
  });
  const training = await site.api().run(runs.training);
  expect(training).toMatchObject({ alerts: [], groups: { count: expect.any(Number) } });
  expect((await site.json(`compare ${runs.before} ${runs.after}`)).interval[0]).toBeGreaterThan(0.6);
});

test('with shuffled rewards the same training leaves the held-out score low', async () => {
  const site = Deployment.forTest();
  cpSync(EXAMPLE, site.project, { recursive: true });
  const { ref } = await site.json('env push environments/calculator-tasks');
  const training = await site.run([
    'submit',
    'my-agent',
    '--environment',
    ref,
    '--set',
    'train=node train.mjs --shuffle-rewards',
  ]);
  expect(training.hparams).toMatchObject({ SHUFFLE_REWARDS: true });
  const { episodes, log } = await site.run(`eval my-agent --environment ${ref} --run-id ${training.run_id}`);
  expect(log).toContain('The trained policy');
  expect(episodes.scored).toBe(120);
  expect(episodes.mean_reward).toBeLessThan(0.3);
});

test("the contract's three commands work as typed for alice", async () => {
  const site = Deployment.forTest();
  cpSync(EXAMPLE, site.project, { recursive: true });
  await site.addUsers('alice');
  await site.json('login', { input: site.tokens.alice });
  await site.json('env push environments/calculator-tasks');

  expect((await site.tp('env ls')).stdout).toMatch(/^alice\/calculator-tasks@1.0.0 +openenv +480 +120/m);
  expect((await site.tp('submit my-agent --profile h200:8 --environment alice/calculator-tasks@1.0.0')).code).toBe(0);
  const { code, stdout } = await site.tp('job logs');
  expect(code).toBe(0);
  expect(stdout).toMatch(
    /^environment: alice\/calculator-tasks@1.0.0 \(openenv\) served at http:\/\/127.0.0.1:\d+\nenvironment: split=train\n/m,
  );
  expect(await site.json('job status', { program: 'sf' })).toMatchObject({
    state: 'succeeded',
    user: 'alice',
    profile: 'h200',
    gpus: 8,
  });
});
