import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { FOREVER } from '../support/deployment/deployment.ts';
import { containersContract } from '../support/executors/containers-contract.ts';
import { dockerForSuite } from '../support/executors/docker.ts';
import { executorContract, PLAY } from '../support/executors/executor-contract.ts';
import { PYTHON_IMAGE } from '../support/executors/images.ts';
import { nodesContract } from '../support/executors/nodes-contract.ts';
import { fixture } from '../support/files.ts';
import { lacks } from '../support/machine/needs.ts';

describe.skipIf(await lacks('root', 'docker', 'network namespaces', 'bubblewrap'))('the Docker executor', () => {
  const { site, docker, configure, engine } = dockerForSuite('docker');

  executorContract(engine);
  nodesContract(site);
  containersContract(site, configure);

  test("a container gets the profile's limits and mounts, and no secret", async () => {
    const runId = await site.start(`submit ${site.experiment(FOREVER)} --profile small --secret KEY`);
    await site.untilLogged(runId, 'ready');
    const text = await docker(`inspect trainplane-${runId}-0 trainplane-${runId}-runner`);
    const [{ HostConfig, Mounts }] = JSON.parse(text);
    expect(HostConfig).toMatchObject({
      Memory: 200 * 2 ** 20,
      NanoCpus: 5e8,
      ShmSize: 100 * 2 ** 20,
      Privileged: false,
    });
    expect(Mounts).toContainEqual(expect.objectContaining({ Destination: '/usr/share/misc', RW: false }));
    expect(text).not.toMatch(/value-of-the-key|tpr_|tpj_/);
    await docker(`kill trainplane-${runId}-0`);
    expect(await site.ended(runId)).toMatchObject({
      state: 'failed',
      reason: expect.stringContaining('Rank 0 was lost'),
    });
  });

  test('GPUs are asked of the daemon, and its refusal is the reason', async () => {
    const run = await site.json(`submit ${site.experiment('true')} --profile gpu:1 --wait`, {}, 1);
    expect(run.reason).toContain('could not select device driver "nvidia" with capabilities: [[gpu]]');
  });

  test('on a bridge, a job runs once it is told an address that it can reach', async () => {
    const submit = `submit ${site.experiment('node play.mjs 7111', PLAY)} --environment sums`;
    configure({}, { network: 'bridge' });
    expect((await site.json(`${submit} --wait`, {}, 1)).reason).toContain('set "public_url"');
    configure({ public_url: 'http://10.77.0.1:8470' }, { network: 'bridge' });
    expect(await site.run(submit)).toMatchObject({
      episodes: { scored: 1 },
      log: expect.stringContaining('at http://10.77.0.'),
    });
  });

  test('an image that cannot be pulled fails the run with that reason', async () => {
    const run = await site.json(`submit ${site.experiment('true')} --image 127.0.0.1:9/absent --wait`, {}, 1);
    expect(run.reason).toContain('The image 127.0.0.1:9/absent cannot be pulled');
  });

  test("a mount that holds the server's files is refused", async () => {
    expect((await site.refusal(`submit ${site.experiment('true')} --profile leaky`)).message).toContain(
      "the server's own files",
    );
  });

  test('the sandbox takes an OCI image as its root, which is exported once', async () => {
    const script = `node run-code.mjs 'import os; print(os.readlink("/bin/sh"))'`;
    const submit = `submit ${site.experiment(script, { 'run-code.mjs': fixture('jobs/run-code.mjs') })}`;
    const cache = join(site.home.storage, 'sandbox-images');
    const exported = () => readdirSync(cache).map((name) => statSync(join(cache, name)).ino);
    configure({ sandbox_image: PYTHON_IMAGE }, { runner_image: PYTHON_IMAGE, bubblewrap: true });
    expect((await site.run(`${submit} --profile here`)).log).toBe('sandbox says busybox\n');
    const first = exported();
    expect((await site.run(submit)).log).toBe('sandbox says busybox\n');
    expect([first.length, exported()]).toEqual([1, first]);
    expect(await docker('ps --all --quiet')).toBe('');

    configure({ sandbox_image: '127.0.0.1:9/absent' });
    expect(await site.refusal(`${submit} --profile here`)).toMatchObject({ code: 'sandbox_unavailable' });
  });

  test('its health check passes, and says how to mend a missing daemon', async () => {
    const problem = async () => (await site.api().executors()).find(({ executor }) => executor === 'docker')?.problem;
    expect(await problem()).toBeNull();
    configure({}, { socket: join(site.dir, 'absent.sock') });
    expect(await problem()).toMatch(/does not answer.*executors\.docker\.socket/);
  });
});
