import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { TRL } from '../../../src/recipes/trl/shared.ts';
import { Deployment } from '../../support/deployment/deployment.ts';
import { lacks } from '../../support/machine/needs.ts';
import { standInRuntime } from '../../support/trainers/stand-in-runtime.ts';

describe.skipIf(await lacks("the system's python3"))("what a method's runtime lacks is refused", () => {
  const site = Deployment.forSuite({
    profiles: {
      box: { gpus_per_node: 1 },
      sharded: { overrides: ['deepspeed=zero3.json'] },
      tracked: { overrides: ['report_to=wandb'] },
    },
  });
  const install = (versions: Record<string, string> = {}) =>
    standInRuntime(join(site.home.runtimes, TRL.runtimeId), { trl: TRL.frameworkVersion, ...versions });
  const refusalWith = (advice: string) => ({ code: 'runtime_unavailable', message: expect.stringContaining(advice) });
  const SUBMIT = 'submit agent --environment sums';

  beforeAll(async () => {
    await site.pushEnvironment();
    await site.json('new agent --method trl/grpo');
  });

  test('vLLM and DeepSpeed, whether the config or the profile asks, and on a resume too', async () => {
    install({ vllm: '1.0' });
    const { run_id } = await site.json(`${SUBMIT} --set use_vllm=true --wait`, {}, 1);
    install();
    for (const command of [`${SUBMIT} --set use_vllm=true`, `job resume ${run_id}`])
      expect(await site.refusal(command)).toEqual(refusalWith('tp runtime install trl/grpo --with vllm'));
    expect(await site.refusal(`${SUBMIT} --profile sharded`)).toEqual(refusalWith('--with deepspeed'));
    const evaluation = await site.json('eval agent --environment sums --set use_vllm=true --dry-run');
    expect(evaluation.spec.operation).toBe('eval');
  });

  test('a tracker, by any of the packages that provide it', async () => {
    install({ tensorboardX: '2.6' });
    expect(await site.refusal(`${SUBMIT} --set report_to=[tensorboard,wandb,mlflow]`)).toEqual(
      refusalWith('"tp runtime install trl/grpo --with wandb --with mlflow"'),
    );
    expect(await site.refusal(`${SUBMIT} --profile tracked`)).toEqual(refusalWith('"report_to" needs wandb'));
    const { variables } = await site.json(`${SUBMIT} --set report_to=tensorboard --dry-run`);
    expect(variables.WANDB_DIR).toBe(variables.TUNEPLANE_OUT_DIR);
  });

  test('a CUDA build of PyTorch, on a profile with real GPUs alone', async () => {
    install({ torch: '2.14.0+cpu' });
    expect(await site.refusal(`${SUBMIT} --profile box`)).toEqual(refusalWith('trl/grpo --torch-backend pypi'));
    expect((await site.json(`${SUBMIT} --dry-run`)).spec.resources.profile).toBe('cpu');
  });
});
