import { execFile } from 'node:child_process';
import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { describe, expect, test } from 'vitest';
import type { RunTask } from '../../src/contract/api/run-tasks.ts';
import { INSTALL_ROOT } from '../../src/installation/installation.ts';
import { TRL } from '../../src/recipes/trl/shared.ts';
import { Deployment } from '../support/deployment/deployment.ts';
import { llamaServer } from '../support/machine/llama-server.ts';
import { lacks } from '../support/machine/needs.ts';
import { virtualEnvironment } from '../support/machine/python.ts';

const [, WALK_THROUGH] = /^```sh\n(.*?)^```/ms.exec(readFileSync(join(INSTALL_ROOT, 'docs/loop.md'), 'utf8')) ?? [];
const HUB_VARIABLES = Object.entries(process.env).filter(([name]) =>
  /^(HF_HUB_|HF_ENDPOINT|SSL_CERT_|REQUESTS_CA_BUNDLE)/.test(name),
);

describe.skipIf(await lacks('python3.10 or later'))("the manual's walk-through", () => {
  const site = Deployment.forSuite();
  const teacher = llamaServer(512);

  test('goes from rollouts to SFT, a sweep, its best checkpoint, a clean score and a comparison', {
    timeout: 3_600_000,
  }, async () => {
    const { VIRTUAL_ENV } = await virtualEnvironment(...TRL.runtime.requirements);
    site.configure({
      runtimes: { [TRL.runtimeId]: { python: VIRTUAL_ENV } },
      extra_env: { ...Object.fromEntries(HUB_VARIABLES), HF_HUB_DISABLE_TELEMETRY: 1, OMP_NUM_THREADS: 1 },
    });
    const cwd = join(site.dir, 'smollm');
    cpSync(join(INSTALL_ROOT, 'examples/smollm'), cwd, { recursive: true });
    const PATH = `${join(INSTALL_ROOT, 'bin')}:${process.env.PATH}`;
    const env = { ...site.env, PATH, TEACHER_URL: `${teacher.url}/v1`, TEACHER: 'smol' };
    const script = `${WALK_THROUGH}\necho "$lessons $sft $sweep $best $after $before"`;
    const options = { cwd, env, maxBuffer: 2 ** 26 };
    const { stdout } = await promisify(execFile)('bash', ['-euo', 'pipefail', '-c', script], options);
    console.log(stdout);
    const [rollouts = '', sft = '', sweep, best = '', after = '', before = ''] = stdout.trim().split(/\s/).slice(-6);
    const api = site.api();

    const solved = await api.episodeSummaries(rollouts, { min_reward: 1, limit: 1000 });
    expect(stdout).toContain(`${solved.length} rows`);
    expect(await api.metrics(sft, { key: 'loss' })).toHaveLength(3);

    const mixed: RunTask[] = JSON.parse(readFileSync(join(cwd, 'mixed.json'), 'utf8'));
    const runs = await api.runs({ sweep });
    expect(runs.map(({ state }) => state)).toEqual(['succeeded', 'succeeded']);
    const validations: { runId: string; step: number; reward: number }[] = [];
    for (const { run_id: runId } of runs) {
      const played = await api.episodeSummaries(runId, { limit: 1000 });
      expect(mixed.map(({ task_id }) => task_id)).toEqual(expect.arrayContaining(played.map(({ task_id }) => task_id)));
      for (const { step, value } of await api.metrics(runId, { key: 'validation/reward' }))
        validations.push({ runId, step, reward: Number(value) });
    }

    // TRL's own log of its validations agrees with the choice that was made from the episodes.
    const evaluation = await site.ended(after);
    const chosen = validations.find(({ runId, step }) => runId === best && step === evaluation.lineage.step);
    expect(validations).toHaveLength(4);
    expect(chosen?.reward).toBeCloseTo(Math.max(...validations.map(({ reward }) => reward)), 5);
    expect(evaluation.log).toContain(`(step ${chosen?.step})`);
    expect(evaluation.report).toMatchObject({ held_out: 'clean', scored: 100 });

    const scores = [(await api.run(before)).report?.score, evaluation.report?.score].map(Number);
    const comparison = await api.compare(before, after);
    expect(comparison.difference).toBeCloseTo(Number(scores[1]) - Number(scores[0]));
    expect(comparison.difference).toBeGreaterThan(0);
  });
});
