import { execFileSync, spawnSync } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { TRL } from '../../src/recipes/trl/shared.ts';
import { Deployment } from '../support/deployment/deployment.ts';
import { lacks } from '../support/machine/needs.ts';
import { installedUv, virtualEnvironment } from '../support/machine/python.ts';
import { newExperiment, pushCoinTasks, pushTinyModel } from '../support/trainers/trainers.ts';

const WANDB = '0.32.0';
const GRPO = { model: '$TINY_DATA_DIR', max_steps: 2, num_generations: 4, max_completion_length: 12 };

describe.skipIf(await lacks('network namespaces'))('W&B', () => {
  test("is added to TRL's runtime, and leaves its offline run in the output", async () => {
    const env = await virtualEnvironment(...TRL.runtime.requirements);
    const site = Deployment.forTest(
      { extra_env: { HF_HUB_OFFLINE: 1, OMP_NUM_THREADS: 1 } },
      { PATH: `${dirname(await installedUv())}:${process.env.PATH}`, UV_SYSTEM_CERTS: '1' },
    );
    // Other suites share the cached environment, so the package is added to a copy, of hard links where possible.
    const dir = join(site.home.runtimes, TRL.runtimeId);
    mkdirSync(dir, { recursive: true });
    const copy = (flags: string) =>
      spawnSync('cp', [flags, '--remove-destination', `${env.VIRTUAL_ENV}/.`, dir]).status;
    expect(copy('-al') && copy('-a')).toBe(0);
    const added = await site.json(`runtime install trl/grpo --with wandb==${WANDB}`);
    expect(added).toMatchObject({ created: false, packages: { wandb: WANDB } });

    const network = await site.goOffline();
    await pushTinyModel(site, env);
    await pushCoinTasks(site, 'plain', {});
    await newExperiment(site, 'agent', 'trl/grpo', GRPO);
    const submit = 'submit agent --environment plain --dataset tiny --set report_to=wandb --env-var WANDB_MODE=offline';
    const { run_id, out_dir, spec } = await site.run(submit);
    expect(spec.method_runtime).toMatchObject({ packages: { wandb: WANDB } });
    expect(await site.api().metrics(run_id, { key: 'reward' })).toHaveLength(2);

    const [folder = '', ...others] = readdirSync(join(out_dir, 'wandb')).filter((name) => /^offline-run-/.test(name));
    expect(others).toEqual([]);
    const record = readFileSync(join(out_dir, 'wandb', folder, `run-${folder.split('-').at(-1)}.wandb`), 'latin1');
    expect(record).toContain('train/reward');
    const quiet = {
      env: { ...process.env, WANDB_ERROR_REPORTING: 'false', WANDB_MODE: 'offline', WANDB_DIR: site.dir },
    };
    const [enter = '', ...version] = network.enter([join(dir, 'added', 'bin', 'wandb'), '--version']);
    expect(String(execFileSync(enter, version, quiet))).toContain(WANDB);

    await site.json('runtime install trl/grpo --without wandb');
    expect((await site.refusal(submit)).message).toContain('"tp runtime install trl/grpo --with wandb"');
  });
});
