// What a pod's status says: whether it can be used, why not yet, and whose doing its end was.
import { BlockList, isIPv4 } from 'node:net';
import type { V1ContainerStatus, V1Pod } from '@kubernetes/client-node';
import type { Ending } from '../../provider.ts';
import { WARDEN_GONE } from '../scripts/relay.ts';
import type { PodSettings } from '../settings.ts';
import { CONTAINERS } from './manifest.ts';

/** The kubelet gives all evictions one reason. These are its words for a pod that passed its own limit. */
const OVER_OWN_DISK =
  /exceeded its local ephemeral storage limit|ephemeral local storage usage exceeds|EmptyDir volume "shm"/i;
const HOPELESS = ['InvalidImageName', 'ErrImageNeverPull', 'CreateContainerConfigError'];

export function isRunning(pod: V1Pod): boolean {
  return [CONTAINERS.workspace, CONTAINERS.relay].every((name) => statusOf(pod, name)?.state?.running);
}

export function imageIdOf(pod: V1Pod): string {
  return statusOf(pod, CONTAINERS.workspace)?.imageID ?? '';
}

/** Why a pod has not started yet. `isFinal` if waiting will not help. */
export function obstacleOf(pod: V1Pod): { problem: string; isFinal: boolean } | undefined {
  const disruption = disruptionOf(pod);
  if (disruption) return { problem: disruption, isFinal: true };
  for (const { name, image, state } of statusesOf(pod)) {
    const { terminated, waiting: { reason = '', message = '' } = {} } = state ?? {};
    if (terminated && (terminated.exitCode !== 0 || name !== CONTAINERS.install)) {
      const hint = name === CONTAINERS.install ? ' Check that helper_image is a static BusyBox.' : '';
      const words = terminated.message?.trim().replaceAll('\n', '; ') ?? `exit code ${terminated.exitCode}`;
      return { problem: `its container "${name}" ended (${words}).${hint}`, isFinal: true };
    }
    if (['', 'ContainerCreating', 'PodInitializing'].includes(reason)) continue;
    const what = /Image/.test(reason) ? `the image ${image} cannot be pulled` : `its container "${name}" cannot start`;
    return { problem: `${what} (${reason}: ${message})`, isFinal: HOPELESS.includes(reason) };
  }
  const unscheduled = pod.status?.conditions?.find(({ type, status }) => type === 'PodScheduled' && status === 'False');
  return unscheduled && { problem: `no node has room for it (${unscheduled.message})`, isFinal: false };
}

/** Undefined until the status tells. Only the kubelet and the relay are believed, and never the task's container. */
export function endingOf(pod: V1Pod): Ending | undefined {
  const { phase = '', reason, message = '' } = pod.status ?? {};
  if (reason === 'Evicted' && OVER_OWN_DISK.test(message)) return { cause: 'disk' };
  const disruption = disruptionOf(pod);
  if (disruption) return { cause: 'outage', problem: disruption };
  if (!['Succeeded', 'Failed'].includes(phase)) return undefined;
  const relay = statusOf(pod, CONTAINERS.relay)?.state?.terminated;
  if (relay?.exitCode !== WARDEN_GONE)
    return { cause: 'outage', problem: `the pod's relay ended (${relay?.reason}, exit code ${relay?.exitCode})` };
  const workspace = statusOf(pod, CONTAINERS.workspace)?.state?.terminated;
  return { cause: workspace?.reason === 'OOMKilled' ? 'memory' : 'exit' };
}

/** Workspaces with a network are kept apart only if every one of them lies in a range that the others block. */
export function exposureOf(pod: V1Pod, { blocked_networks, allowed_networks }: PodSettings): string | undefined {
  const address = pod.status?.podIPs?.map(({ ip }) => ip).find((ip) => isIPv4(ip));
  if (!address) return 'it has no IPv4 address, which a workspace with a network needs';
  if (!isIn(blocked_networks, address))
    return `other workspaces could reach it at ${address}. Add the cluster's pod range to blocked_networks`;
  if (isIn(allowed_networks, address))
    return `other workspaces could reach it at ${address}. Take the cluster's pod range out of allowed_networks`;
  return undefined;
}

function isIn(ranges: string[], address: string): boolean {
  const list = new BlockList();
  for (const [start = '', bits] of ranges.map((range) => range.split('/'))) list.addSubnet(start, Number(bits));
  return list.check(address);
}

function disruptionOf({ metadata, status }: V1Pod): string | undefined {
  if (status?.phase === 'Failed' && status.reason) return `the pod was ended (${status.reason}: ${status.message})`;
  const target = status?.conditions?.find(({ type, status }) => type === 'DisruptionTarget' && status === 'True');
  if (target) return `the pod was evicted (${target.reason}: ${target.message})`;
  return metadata?.deletionTimestamp ? 'the pod was deleted in Kubernetes' : undefined;
}

function statusesOf({ status }: V1Pod): V1ContainerStatus[] {
  return [...(status?.initContainerStatuses ?? []), ...(status?.containerStatuses ?? [])];
}

const statusOf = (pod: V1Pod, container: string) => statusesOf(pod).find(({ name }) => name === container);
