import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll } from 'vitest';
import { kubernetes } from '../../../src/workspaces/kubernetes/definition.ts';
import { WORKSPACE_PERMISSIONS } from '../../../src/workspaces/kubernetes/objection.ts';
import { kubernetesWorkspaces } from '../../../src/workspaces/kubernetes/settings.ts';
import type { ProviderSite } from '../../../src/workspaces/provider.ts';
import { Deployment } from '../deployment/deployment.ts';
import { BASH_IMAGE, buildImages, PLAIN_IMAGE } from '../executors/images.ts';
import { type Kubernetes, startKubernetes } from '../executors/kubernetes.ts';
import { limitedAccount } from '../executors/kubernetes-site.ts';

const API_PORT = 6443;

/**
 * A real cluster for one suite, with an account that has only the documented Role. The deployment is in the cluster's
 * network. This process is not, so a provider that it starts reaches the API server through a door.
 */
export function podsForSuite() {
  let cluster: Kubernetes;
  afterAll(() => cluster?.close());
  const site = Deployment.forSuite();
  const notices: string[] = [];
  const pathOf = (name: string) => join(cluster.daemons.dir, name);
  const kubectl: Kubernetes['kubectl'] = (words, input) => cluster.kubectl(words, input);
  const choice = (more: object = {}) => ({
    kind: 'kubernetes',
    kubeconfig: pathOf('outside'),
    namespace: 'default',
    helper_image: PLAIN_IMAGE,
    cpu_request: 0.05,
    ...more,
  });
  const settings = (more: object = {}) => kubernetesWorkspaces.parse(choice(more));

  beforeAll(async () => {
    const network = await site.goOffline();
    cluster = await startKubernetes(network, { kubelet: true });
    await cluster.ctr('images', 'import', buildImages(cluster.daemons.dir, { withBash: true }));
    const permissions = WORKSPACE_PERMISSIONS.map((permission) => ({ ...permission, group: '' }));
    const config = JSON.stringify(await limitedAccount(cluster, permissions));
    writeFileSync(pathOf('outside'), config.replace(`:${API_PORT}`, `:${await network.reach(() => API_PORT)}`));
    writeFileSync(pathOf('from-pods'), config.replace(`127.0.0.1:${API_PORT}`, '10.77.0.1:6444'));
    mkdirSync(pathOf('scratch'));
  });

  return {
    site,
    notices,
    kubectl,
    pathOf,
    choice,
    settings,
    cluster: () => cluster,
    podNames: async () => (await kubectl('get pods -o name')).split('\n').filter(Boolean),
    /** As in an episode server, there is only the credential and no kubeconfig. */
    async start(more: object = {}, own: Partial<ProviderSite> = {}) {
      return kubernetes.start(settings({ ...more, kubeconfig: '/absent' }), {
        defaultImage: BASH_IMAGE,
        scratchDir: pathOf('scratch'),
        cacheDir: pathOf('layers'),
        confinement: undefined,
        tag: 'run-test',
        credential: await kubernetes.credentialOf?.(settings(more)),
        onNotice: (line) => notices.push(line),
        ...own,
      });
    },
  };
}
