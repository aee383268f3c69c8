import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll } from 'vitest';
import { KUBERNETES_PERMISSIONS } from '../../../src/executors/kubernetes/kubernetes-executor.ts';
import { Deployment } from '../deployment/deployment.ts';
import { buildImages, PLAIN_IMAGE } from './images.ts';
import { type Kubernetes, startKubernetes } from './kubernetes.ts';

const CPU = { executor: 'kubernetes', image: PLAIN_IMAGE };
const CAPACITY = { cpu: '16', memory: '16Gi', pods: '50' };

/**
 * A deployment on a real Kubernetes with one node of four stand-in GPUs, for one suite. The server's account may do
 * only what the executor says that it needs. The profiles are `cpu`, `pair`, `small` and those given.
 */
export function kubernetesForSuite({
  kubelet,
  profiles = {},
}: {
  kubelet: boolean;
  profiles?: Record<string, object>;
}) {
  let cluster: Kubernetes;
  afterAll(() => cluster?.close());
  const site = Deployment.forSuite();
  const kubeconfig = () => join(cluster.daemons.dir, 'server-kubeconfig');
  const kubectl: Kubernetes['kubectl'] = (words, input) => cluster.kubectl(words, input);
  const all = { cpu: {}, small: { memory: '200M' }, pair: { series: 'h200', gpus_per_node: 2, nodes: 2 }, ...profiles };
  const configure = (settings: object = {}, engine: object = {}) =>
    site.configure({
      host: '0.0.0.0',
      port: 8470,
      public_url: 'http://10.77.0.1:8470',
      stop_grace: 3,
      executors: { kubernetes: { kubeconfig: kubeconfig(), poll_interval: 0.3, ...engine } },
      profiles: Object.fromEntries(Object.entries(all).map(([name, profile]) => [name, { ...CPU, ...profile }])),
      ...settings,
    });

  beforeAll(async () => {
    cluster = await startKubernetes(await site.goOffline(), { kubelet });
    if (kubelet) await cluster.ctr('images', 'import', buildImages(cluster.daemons.dir));
    else await kubectl('create -f -', { apiVersion: 'v1', kind: 'Node', metadata: { name: 'node-1' } });
    const capacity = { ...(!kubelet && CAPACITY), 'nvidia.com/gpu': '4' };
    await kubectl([
      'patch',
      'node',
      'node-1',
      '--subresource=status',
      '-p',
      JSON.stringify({ status: { capacity, allocatable: capacity } }),
    ]);
    await kubectl('label node node-1 trainplane/series=h200');
    writeFileSync(kubeconfig(), JSON.stringify(await limitedAccount(cluster, KUBERNETES_PERMISSIONS)));
    configure();
  });
  return { site, kubectl, configure };
}

/** The kubeconfig of an account that may do only this. */
export async function limitedAccount(
  { kubectl }: Kubernetes,
  permissions: typeof KUBERNETES_PERMISSIONS,
): Promise<object> {
  const rules = permissions.map(({ group, resource, verbs }) => ({
    apiGroups: [group],
    resources: [resource],
    verbs,
  }));
  await kubectl('create -f -', {
    apiVersion: 'rbac.authorization.k8s.io/v1',
    kind: 'Role',
    metadata: { name: 'server' },
    rules,
  });
  await kubectl('create serviceaccount server');
  await kubectl('create rolebinding server --role=server --serviceaccount=default:server');
  const config = JSON.parse(await kubectl('config view --flatten -o json'));
  config.users[0].user.token = await kubectl('create token server --duration 48h');
  return config;
}
