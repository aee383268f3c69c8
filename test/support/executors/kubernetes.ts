import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { Daemons } from '../daemons/daemons.ts';
import type { PrivateNetwork } from '../machine/network.ts';

const PROGRAMS = join(process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'), 'trainplane-tests', 'kubernetes');
const PACKAGES = ['kubernetes-server=1.34', 'kubernetes-client=1.34', 'kubernetes-node=1.34', 'etcd'];

export interface Kubernetes {
  daemons: Daemons;
  /** An administrator's. It works inside the network that the cluster was started in. */
  kubeconfig: string;
  /** Gives what it printed, and throws if it fails. `input` is its standard input, as text or as JSON. */
  kubectl(words: string | string[], input?: string | object): Promise<string>;
  /** containerd's client, among the kubelet's images. */
  ctr(...words: string[]): Promise<string>;
  close(): Promise<void>;
}

/**
 * A real API server with RBAC, the scheduler and the workload controllers. Without `kubelet` no pod ever runs, and a
 * test plays the node by patching their status. It needs root, and micromamba to fetch the programs once.
 *
 *     const cluster = await startKubernetes(await PrivateNetwork.open());
 *     await cluster.kubectl('apply --dry-run=server -f -', manifests);
 */
export async function startKubernetes(network: PrivateNetwork, { kubelet = false } = {}): Promise<Kubernetes> {
  await installPrograms();
  const PATH = `${join(PROGRAMS, 'bin')}:/usr/sbin:/usr/bin:/sbin:/bin`;
  const daemons = new Daemons(network, 'kubernetes', { PATH, WITH_KUBELET: kubelet ? 'yes' : '' });
  const kubeconfig = join(daemons.dir, 'kubeconfig');
  const kubectl: Kubernetes['kubectl'] = (words, input = '') =>
    daemons.run(['kubectl', '--kubeconfig', kubeconfig, ...(typeof words === 'string' ? words.split(' ') : words)], {
      input: typeof input === 'string' ? input : JSON.stringify(input),
    });
  // No pod is accepted until the controllers have made this.
  await daemons.until(async () => existsSync(kubeconfig) && kubectl('get serviceaccount default'));
  if (kubelet) await daemons.until(() => kubectl('wait --for condition=Ready node/node-1'));
  const ctr = (...words: string[]) =>
    daemons.run(['ctr', '-a', join(daemons.dir, 'containerd.sock'), '-n', 'k8s.io', ...words]);
  return { daemons, kubeconfig, kubectl, ctr, close: () => daemons.close() };
}

async function installPrograms(): Promise<void> {
  if (existsSync(join(PROGRAMS, 'bin', 'kubelet'))) return;
  const options = ['--yes', '--quiet', '--prefix', PROGRAMS, '--override-channels', '--channel', 'conda-forge'];
  await promisify(execFile)('micromamba', ['create', ...options, ...PACKAGES]).catch((cause) => {
    throw new Error("This suite needs micromamba, to fetch Kubernetes' programs.", { cause });
  });
}
