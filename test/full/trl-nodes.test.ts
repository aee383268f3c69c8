import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { TRL } from '../../src/recipes/trl/shared.ts';
import { slurmForSuite } from '../support/executors/slurm.ts';
import { lacks } from '../support/machine/needs.ts';
import { virtualEnvironment } from '../support/machine/python.ts';
import { expectSameRewards, newExperiment, pushCoinTasks, pushTinyModel } from '../support/trainers/trainers.ts';

describe.skipIf(await lacks('root', 'slurm', 'network namespaces', 'bubblewrap'))('on two Slurm nodes', () => {
  const { site, configure } = slurmForSuite({
    spread: { executor: 'slurm', gpus_per_node: 1, nodes: 2, emulated: true, memory: '2G' },
  });

  test('GRPO trains as one job, whose groups span the nodes, and is evaluated and exported', async () => {
    const env = await virtualEnvironment(...TRL.runtime.requirements);
    configure({
      runtimes: { [TRL.runtimeId]: { python: env.VIRTUAL_ENV } },
      extra_env: { HF_HUB_OFFLINE: 1, OMP_NUM_THREADS: 1 },
    });
    await pushTinyModel(site, env);
    await pushCoinTasks(site, 'plain', {});
    const config = {
      model: '$TINY_DATA_DIR',
      max_steps: 2,
      num_generations: 4,
      per_device_train_batch_size: 2,
      max_completion_length: 8,
    };
    await newExperiment(site, 'agent', 'trl/grpo', config);
    const run = await site.run(
      'submit agent --environment plain --dataset tiny --profile spread:2 --then eval --then export',
    );
    expect(await expectSameRewards(site, run, 'reward', 4)).toHaveLength(2 * 4);
    const [evaluation, exported] = await Promise.all(run.follow_up_run_ids.map((id) => site.api().run(id)));
    expect(evaluation).toMatchObject({ episodes: { scored: 3 }, report: { missing: 0 } });
    expect(existsSync(join(exported?.out_dir ?? '', 'model', 'model.safetensors'))).toBe(true);
  });
});
