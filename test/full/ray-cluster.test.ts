import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { listProcesses } from '../../src/isolation/process-table.ts';
import { Deployment } from '../support/deployment/deployment.ts';
import { fixture } from '../support/files.ts';
import { lacks } from '../support/machine/needs.ts';
import { commandLine } from '../support/machine/processes.ts';
import { virtualEnvironment } from '../support/machine/python.ts';

test.skipIf(await lacks('bubblewrap', 'network namespaces'))(
  'two jobs on one host each get a cluster of their own, inside their confinement',
  async () => {
    const env = await virtualEnvironment({ python: '3.12' }, 'ray==2.57.0');
    const site = Deployment.forTest({}, env);
    const network = await site.goOffline();
    const service = createServer((_, response) => response.end('from the test')).listen(0, '127.0.0.1');
    onTestFinished(() => void service.close());
    await once(service, 'listening');
    const { port } = service.address() as AddressInfo;
    await network.admit(port);

    const experiment = site.experiment('python3 -m tuneplane._methods.ray_cluster python3 ray_job.py', {
      'ray_job.py': fixture('trainers/ray_job.py'),
    });
    const submit = (profile: string, ...variables: string[]) =>
      site.start([
        ...['submit', experiment, '--profile', profile],
        ...[`SERVER_HOME=${site.home.state}`, ...variables].flatMap((variable) => ['--env-var', variable]),
      ]);
    const factsOf = async (runId: string) =>
      JSON.parse(readFileSync(join((await site.api().run(runId)).out_dir, 'facts.json'), 'utf8'));

    const first = await submit('h200:8');
    await site.untilLogged(first, 'facts written');
    const { address, ...own } = await factsOf(first);
    expect(address).toMatch(/^127\.0\.0\.1:\d+$/);
    expect(own).toMatchObject({ dashboard: null, interfaces: ['lo'], resources: { GPU: 8, h200: 8 } });
    expect(own.task).toEqual({ run: first, sees_home: false });

    const second = await site.ended(await submit('h200:2', `PEER=${address}`, `SERVICE=http://127.0.0.1:${port}`));
    expect(second.exit_code, second.log).toBe(7);
    expect(await factsOf(second.run_id)).toMatchObject({
      resources: { GPU: 2, h200: 2 },
      task: { run: second.run_id },
      service: 'from the test',
      intrusion: expect.stringMatching(/authentication/i),
    });

    const daemons = () => listProcesses().filter(({ pid }) => commandLine(pid).includes(`--gcs-address=${address}`));
    expect(daemons()).not.toEqual([]);
    await site.stopAll();
    expect(daemons()).toEqual([]);
  },
);
