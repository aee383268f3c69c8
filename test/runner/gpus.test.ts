import { chmodSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, beforeEach, describe, expect, test } from 'vitest';
import { TRL } from '../../src/recipes/trl/shared.ts';
import { Deployment } from '../support/deployment/deployment.ts';
import { writeFiles } from '../support/files.ts';
import { startWithOwnDevices } from '../support/machine/devices.ts';
import { lacks } from '../support/machine/needs.ts';

const VIDEO = 44;
const OPEN_ALL = 'for file in /dev/nvidia*; do cat $file && echo opened $file; done; echo groups $(id -G)';

describe.skipIf(await lacks('root', 'bubblewrap', 'mount and pid namespaces'))('a job with real GPUs', () => {
  const site = Deployment.forSuite({ profiles: { box: { gpus_per_node: 1, time_limit: '5m' } }, stop_grace: '90.5s' });
  const bin = site.folder({});
  const submit = `submit ${site.experiment(OPEN_ALL)} --profile box`;
  let devices: ReturnType<typeof startWithOwnDevices>;

  const addDevices = (options = {}, names = ['nvidiactl', 'nvidia0', 'nvidia-uvm']) => {
    for (const name of names) devices.add(name, options);
  };

  beforeAll(() => {
    site.env.PATH = `${bin}:${site.env.PATH}`;
    devices = startWithOwnDevices(site);
  });

  beforeEach(() => {
    for (const dir of [bin, devices.dir])
      for (const name of readdirSync(dir)) if (name.startsWith('nvidia')) rmSync(join(dir, name));
  });

  test('gets the device that only a setuid helper can make, and the group that its devices need', async () => {
    addDevices({ mode: 0o660, gid: VIDEO }, ['nvidiactl', 'nvidia0']);
    // As NVIDIA's does, it makes the file only when it is given both the module and a minor number.
    writeFiles(bin, { 'nvidia-modprobe': '#!/bin/sh\n[ "$*" = "-u -c=0" ] && mknod -m 666 /dev/nvidia-uvm c 1 3\n' });
    chmodSync(join(bin, 'nvidia-modprobe'), 0o755);
    const { log } = await site.run(submit);
    expect(log.match(/^opened .*/gm)?.sort()).toEqual(
      ['nvidia-uvm', 'nvidia0', 'nvidiactl'].map((name) => `opened /dev/${name}`),
    );
    expect(log).toContain(`groups 65534 ${VIDEO}\n`);
    expect((await site.run(`submit ${site.experiment('echo groups $(id -G)')}`)).log).toContain('groups 65534\n');
  });

  test('fails before its command if that device cannot be made', async () => {
    addDevices({}, ['nvidiactl', 'nvidia0']);
    expect(await site.json(`${submit} --wait`, {}, 1)).toMatchObject({
      exit_code: null,
      reason: expect.stringMatching(/\/dev\/nvidia-uvm, which does not exist.*"nvidia-modprobe -u -c=0"/),
    });
  });

  test("fails before its command if only root's group can open its card, and the doctor says so", async () => {
    addDevices({}, ['nvidiactl', 'nvidia-uvm']);
    addDevices({ mode: 0o660 }, ['nvidia0']);
    const { checks } = await site.json('doctor --profile box', {}, 1);
    const message = expect.stringContaining("The job's user cannot open /dev/nvidia0 (mode 0660, owner 0:0).");
    expect(checks).toEqual([expect.objectContaining({ name: 'job', status: 'problem', message })]);
    expect(await site.api().run(checks[0].run_id)).toMatchObject({ state: 'failed', exit_code: null });
  });

  test('runs if only the cards of others are closed, and gives torchrun its whole grace', async () => {
    addDevices();
    addDevices({ mode: 0o600 }, ['nvidia1']);
    const echo = site.experiment('echo has $TUNEPLANE_CLUSTER_REAL_GPUS for $TORCH_ELASTIC_SHUTDOWN_TIMEOUT');
    expect((await site.run(`submit ${echo} --profile box`)).log).toContain('has 1 for 91\n');
  });

  test("the doctor finds a profile whose GPUs are not there, within the profile's time limit", async () => {
    const { ok, checks } = await site.json('doctor --profile box', {}, 1);
    expect(ok).toBe(false);
    const message = expect.stringContaining('finds no GPU device');
    expect(checks).toContainEqual(expect.objectContaining({ name: 'devices', status: 'problem', message }));
  });

  test('the doctor passes over a runtime that is only an image, where the profile runs none', async () => {
    const elsewhere = Deployment.forTest({ runtimes: { [TRL.runtimeId]: { image: 'example.com/trl:1' } } });
    const { checks } = await elsewhere.json('doctor --profile cpu');
    expect(await elsewhere.api().runtimes()).toContainEqual(expect.objectContaining({ image: 'example.com/trl:1' }));
    expect(checks[0]).toMatchObject({ status: 'ok', method: 'custom/custom' });
  });

  test('the doctor passes a profile without GPUs, and refuses a mistaken command', async () => {
    const { checks } = await site.json('doctor --profile cpu');
    expect(checks).toMatchObject([
      { name: 'job', status: 'ok', method: 'custom/custom', message: expect.stringContaining('confined (bubblewrap)') },
      { name: 'cpus', status: 'ok' },
      { name: 'memlock', status: 'ok' },
      { name: 'devices', status: 'off' },
      { name: 'cuda', status: 'off' },
    ]);
    expect((await site.refusal('doctor --profile bax')).message).toContain('Did you mean "box"');
    expect((await site.refusal('doctor --method trl/grpo')).message).toContain('--profile');
    expect((await site.json('doctor --profile box --method trl/grpo', {}, 1)).checks).toMatchObject([
      { status: 'problem', run_id: null, message: expect.stringContaining('tp runtime install trl/grpo') },
    ]);
  });
});
