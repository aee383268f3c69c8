// Before the first update the policy is its own reference, so any KL at step 1 means that the reference is another model.
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { axolotlGrpo } from '../../src/recipes/axolotl/grpo.ts';
import { trlGrpo } from '../../src/recipes/trl/grpo.ts';
import { TRL } from '../../src/recipes/trl/shared.ts';
import { unslothGrpo } from '../../src/recipes/unsloth/grpo.ts';
import { Deployment } from '../support/deployment/deployment.ts';
import { fixture, writeFiles } from '../support/files.ts';
import { virtualEnvironment } from '../support/machine/python.ts';
import { newExperiment, pushCoinTasks, python } from '../support/trainers/trainers.ts';

const [LATEST, PINNED] = ['a'.repeat(40), 'b'.repeat(40)];
const COMMON = { model: 'team/tiny', max_steps: 3, warmup_steps: 0, learning_rate: 0.01 };
const SAMPLING = { num_generations: 4, max_completion_length: 12, beta: 0.1 };
const TRL_CONFIG = { ...SAMPLING, per_device_train_batch_size: 8, model_init_kwargs: { revision: PINNED } };

describe.each([
  { recipe: trlGrpo, options: {}, config: TRL_CONFIG },
  { recipe: unslothGrpo, options: {}, config: TRL_CONFIG },
  {
    recipe: axolotlGrpo,
    options: { python: '3.12' },
    config: { micro_batch_size: 8, trl: SAMPLING, revision_of_model: PINNED },
  },
])('$recipe.name', ({ recipe, options, config }) => {
  const site = Deployment.forSuite();

  async function expectOwnReference(flags: string): Promise<void> {
    const run = await site.run(`submit agent --environment plain ${flags}`.trim());
    const kl = await site.api().metrics(run.run_id, { key: 'kl' });
    expect(kl[0]?.value).toBeCloseTo(0, 6);
    expect(kl.at(-1)?.value).toBeGreaterThan(1e-4);
  }

  beforeAll(async () => {
    const env = await virtualEnvironment(options, ...(recipe.runtime?.requirements ?? []));
    // A Hub cache in which the model's main branch has moved on from the pinned commit.
    const hub = site.folder({});
    const model = writeFiles(join(hub, 'models--team--tiny'), { 'refs/main': LATEST });
    const script = fixture('trainers/tiny_model.py');
    const trl = await virtualEnvironment({}, ...TRL.runtime.requirements);
    const writeModel = (commit: string, seed: number) =>
      python(trl, '-c', script.replace('set_seed(0)', `set_seed(${seed})`), join(model, 'snapshots', commit));
    await Promise.all([writeModel(PINNED, 0), writeModel(LATEST, 1)]);
    // Unsloth passes over a cache that it cannot write to.
    execFileSync('chmod', ['-R', 'a+rwX', hub]);
    const mounts = [{ path: hub, writable: true }];
    site.configure({
      runtimes: { [recipe.runtimeId]: { python: env.VIRTUAL_ENV } },
      profiles: { cpu: { mounts }, pair: { mounts, gpus_per_node: 2, emulated: true } },
      extra_env: { HF_HUB_OFFLINE: 1, HF_HUB_CACHE: hub, OMP_NUM_THREADS: 1 },
    });
    await pushCoinTasks(site, 'plain', {});
    await newExperiment(site, 'agent', recipe.name, { ...COMMON, ...config });
  });

  test('the reference is the pinned revision', () => expectOwnReference(''));

  if (recipe === trlGrpo) {
    test('after --init-from a LoRA run, the reference has the adapter merged in', async () => {
      const adapter = await site.run('submit agent --environment plain --set lora={r:\t4} --set learning_rate=0.05');
      await expectOwnReference(`--init-from ${adapter.run_id}`);
      await expectOwnReference(`--init-from ${adapter.run_id} --profile pair:2`);
    });
  }
});
