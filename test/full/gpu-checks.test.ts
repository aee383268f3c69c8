// With the real PyTorch, on a machine whose CUDA cannot start because it has no GPU.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { gpuDevices } from '../../src/isolation/gpu-devices.ts';
import { TRL } from '../../src/recipes/trl/shared.ts';
import { Deployment } from '../support/deployment/deployment.ts';
import { virtualEnvironment } from '../support/machine/python.ts';
import { newExperiment, pushCoinTasks } from '../support/trainers/trainers.ts';

const site = Deployment.forSuite();
const NAMES_WHAT_IT_NEEDS = /CUDA cannot start\. PyTorch 2\.13\.0\S* needs CUDA 13\.0, and so the NVIDIA driver 580 /;
const SLOW_SAVE = `import os, pathlib, signal, time
def save(*_):
    time.sleep(35)
    pathlib.Path(os.environ["TUNEPLANE_OUT_DIR"], "saved").touch()
    os._exit(0)
signal.signal(signal.SIGTERM, save)
print("ready", flush=True)
time.sleep(600)
`;
let env: NodeJS.ProcessEnv;

beforeAll(async () => {
  env = await virtualEnvironment(...TRL.runtime.requirements);
  site.configure({
    runtimes: { [TRL.runtimeId]: { python: env.VIRTUAL_ENV } },
    profiles: { box: { gpus_per_node: 1 }, counted: { gpus_per_node: 2, emulated: true } },
    stop_grace: 90,
  });
  await pushCoinTasks(site, 'plain', {});
  await newExperiment(site, 'agent', 'trl/grpo', { model: './none' });
});

describe.skipIf(gpuDevices().length > 0)('on a profile with real GPUs', () => {
  test.each(['submit', 'eval'])('tp %s fails before its command, and names the driver and CUDA', async (command) => {
    expect(await site.json(`${command} agent --environment plain --profile box --wait`, {}, 1)).toMatchObject({
      state: 'failed',
      exit_code: null,
      reason: expect.stringMatching(NAMES_WHAT_IT_NEEDS),
    });
  });

  test('the doctor finds the same', async () => {
    const { checks } = await site.json('doctor --profile box', {}, 1);
    const message = expect.stringMatching(NAMES_WHAT_IT_NEEDS);
    expect(checks).toContainEqual(expect.objectContaining({ name: 'cuda', status: 'problem', message }));
  });
});

test("the doctor uses the method's runtime, and all-reduces over emulated GPUs", async () => {
  const { checks } = await site.json('doctor --profile counted');
  expect(checks.slice(-3)).toMatchObject([
    { name: 'cuda', status: 'off', method: 'trl/grpo' },
    { name: 'stopping', status: 'ok', message: expect.stringContaining('90 s') },
    { name: 'all-reduce', status: 'ok', message: expect.stringContaining('Gloo') },
  ]);
});

test("under torchrun, a stopped job's worker may take longer than 30 s to save", async () => {
  const torchrun = 'torchrun --rdzv-backend=c10d --rdzv-endpoint=127.0.0.1:0 --local-addr=127.0.0.1 save.py';
  const runId = await site.start(`submit ${site.experiment(torchrun, { 'save.py': SLOW_SAVE })}`, { env });
  await site.untilLogged(runId, 'ready');
  await site.json(`job stop ${runId}`);
  expect(existsSync(join((await site.ended(runId)).out_dir, 'saved'))).toBe(true);
});
