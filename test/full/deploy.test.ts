import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { INSTALL_ROOT } from '../../src/installation/installation.ts';
import { Deployment } from '../support/deployment/deployment.ts';
import { startKubernetes } from '../support/executors/kubernetes.ts';
import { lacks } from '../support/machine/needs.ts';

const MANIFESTS = join(INSTALL_ROOT, 'deploy', 'kubernetes');

describe.skipIf(await lacks('root', 'network namespaces'))('the Kubernetes manifests', () => {
  test("are accepted by a real API server, and their Role is enough for the server's settings", async () => {
    const site = Deployment.forTest();
    const cluster = await startKubernetes(await site.goOffline());
    onTestFinished(() => cluster.close());
    const { kubectl } = cluster;
    await kubectl('create namespace trainplane');
    await kubectl('label namespace trainplane pod-security.kubernetes.io/enforce=baseline');
    await kubectl(['apply', '--validate=strict', '--warnings-as-errors', '-k', MANIFESTS]);
    // Its controller makes the pod only if the template is valid, and within the namespace's security standard.
    await expect.poll(() => kubectl('-n trainplane get pods -o name'), { timeout: 60_000 }).toBe('pod/trainplane-0');

    const kubeconfig = JSON.parse(await kubectl('config view --raw -o json'));
    kubeconfig.users[0].user = { token: await kubectl('-n trainplane create token trainplane') };
    site.env.KUBECONFIG = join(site.dir, 'kubeconfig');
    writeFileSync(site.env.KUBECONFIG, JSON.stringify(kubeconfig));
    writeFileSync(site.home.settings, readFileSync(join(MANIFESTS, 'server.yaml')));
    expect((await site.json('doctor')).checks).toContainEqual({
      name: 'executors',
      status: 'ok',
      message: 'kubernetes',
    });
    await kubectl('-n trainplane delete rolebinding trainplane');
    await expect.poll(async () => (await site.tp('doctor')).stdout).toContain('may not create jobs');
  });
});

test("the Compose file's settings are valid", async () => {
  const site = Deployment.forTest();
  writeFileSync(site.home.settings, readFileSync(join(INSTALL_ROOT, 'deploy', 'compose', 'server.yaml')));
  expect(await site.json('profiles')).toMatchObject([{ name: 'cpu', executor: 'docker' }]);
});
