// A run is a Job for its runner, and then an Indexed Job for each pool, under one headless Service.

import { join } from 'node:path';
import type { V1Container, V1Job, V1ObjectMeta, V1PodSpec, V1Service } from '@kubernetes/client-node';
import { CAPSULE_VARIABLES, RUNNER_CONFIG_FILE } from '../../contract/api/runner-config.ts';
import type { NodeLaunch } from '../../contract/executor.ts';
import type { Mount, UnixUser } from '../../contract/isolation.ts';
import type { JobSpec } from '../../contract/job-spec.ts';
import { capsuleCommand } from '../capsule.ts';
import { containersOf, poolsOfStage, RUNNER_CAPABILITIES, serverUser } from '../containers.ts';
import { engineName, type RunDeployment } from '../executor.ts';
import type { KubernetesRequest, KubernetesSettings } from './settings.ts';
import { volumesFor } from './volumes.ts';

export const RUN_LABEL = 'trainplane/run';
/** `runner`, `cache`, or the rank of a pool's first node. */
export const PART_LABEL = 'trainplane/part';
const RUNNER_CONFIG_FOLDER = '/run/trainplane';
/** A job does not survive the loss of any pod, so an autoscaler must not move one to free its node. */
const STAY = { 'cluster-autoscaler.kubernetes.io/safe-to-evict': 'false' };

export interface Site extends RunDeployment {
  settings: KubernetesSettings;
  capsule: string;
  mounts: Mount[];
}

export function metadata(spec: JobSpec, suffix: string, labels: Record<string, string> = {}): V1ObjectMeta {
  return {
    name: `${engineName(spec)}-${suffix}`,
    labels: { 'app.kubernetes.io/managed-by': 'trainplane', [RUN_LABEL]: spec.run_id, ...labels },
  };
}

export function runnerJob(site: Site): V1Job {
  const { spec, capsule, privateDir } = site;
  const { runner_image: image, bubblewrap } = containersOf(spec);
  const user = serverUser();
  const capabilities = { drop: ['ALL'], add: user.uid === 0 ? RUNNER_CAPABILITIES : [] };
  const pod = podOf(site, user, {
    name: 'runner',
    image,
    command: capsuleCommand(capsule, 'runner', 'run', privateDir, join(RUNNER_CONFIG_FOLDER, RUNNER_CONFIG_FILE)),
    env: [NO_GPUS, { name: CAPSULE_VARIABLES.address, valueFrom: { fieldRef: { fieldPath: 'status.podIP' } } }],
    resources: { requests: { cpu: '250m', memory: '256Mi' } },
    securityContext: bubblewrap ? { privileged: true } : { allowPrivilegeEscalation: false, capabilities },
    volumeMounts: [{ name: 'order', mountPath: RUNNER_CONFIG_FOLDER, readOnly: true }],
  });
  pod.volumes.push({ name: 'order', secret: { secretName: metadata(spec, 'runner').name } });
  const meta = metadata(spec, 'runner', { [PART_LABEL]: 'runner' });
  const template = {
    metadata: { labels: meta.labels, annotations: STAY },
    spec: { ...pod, tolerations: placementOfFirstPool(spec).tolerations },
  };
  return { metadata: meta, spec: { backoffLimit: 0, template } };
}

export function nodeJobs(site: Site, stage: NodeLaunch['stage']): V1Job[] {
  const { spec, capsule, settings, user } = site;
  return poolsOfStage(spec, stage).map((pool, index) => {
    const { nodes, series, firstRank, part } = pool;
    const request: KubernetesRequest = { ...pool.request, ...(stage === 'cache' && placementOfFirstPool(spec)) };
    const { cpus, memory_bytes: memory, gpus, gpu_resource = 'nvidia.com/gpu', queue } = request;
    const limits = { ...(memory && { memory: String(memory) }), ...(gpus > 0 && { [gpu_resource]: String(gpus) }) };
    const pod = podOf(site, user, {
      name: 'trainer',
      image: containersOf(spec).image,
      command: capsuleCommand(capsule, 'node-agent', String(firstRank), 'JOB_COMPLETION_INDEX'),
      env: gpus > 0 ? [] : [NO_GPUS],
      envFrom: [{ secretRef: { name: metadata(spec, stage).name ?? '' } }],
      // A limit on CPU would throttle data loaders on a node that has cores to spare.
      resources: { limits, requests: { ...limits, ...(cpus && { cpu: `${Math.ceil(cpus * 1000)}m` }) } },
      securityContext: { allowPrivilegeEscalation: false, runAsNonRoot: true, capabilities: { drop: ['ALL'] } },
      volumeMounts: [{ name: 'shm', mountPath: '/dev/shm' }],
    });
    pod.volumes.push({ name: 'shm', emptyDir: { medium: 'Memory' } });
    const placement = {
      subdomain: metadata(spec, 'nodes').name,
      nodeSelector: request.node_selector ?? (gpus > 0 && series ? { [settings.series_label]: series } : undefined),
      tolerations: request.tolerations,
    };
    const meta = metadata(spec, stage === 'cache' ? stage : `pool-${index}`, { [PART_LABEL]: part });
    return {
      metadata: { ...meta, labels: { ...meta.labels, ...(queue && { 'kueue.x-k8s.io/queue-name': queue }) } },
      spec: {
        completionMode: 'Indexed',
        completions: nodes,
        parallelism: nodes,
        backoffLimit: 0,
        suspend: Boolean(queue),
        template: { metadata: { labels: meta.labels, annotations: STAY }, spec: { ...pod, ...placement } },
      },
    };
  });
}

/** It gives each pod a name in DNS, which torchrun needs in order to find its peers. */
export function headlessService(spec: JobSpec): V1Service {
  return {
    metadata: metadata(spec, 'nodes'),
    spec: { clusterIP: 'None', publishNotReadyAddresses: true, selector: { [RUN_LABEL]: spec.run_id } },
  };
}

/** Where the job's first pool may run. The pods that serve the job are allowed there too. */
function placementOfFirstPool({ resources }: JobSpec): Pick<KubernetesRequest, 'tolerations' | 'node_selector'> {
  const { tolerations, node_selector }: Partial<KubernetesRequest> = resources.requests[0] ?? {};
  return { tolerations, node_selector };
}

/** CUDA's images ask for every GPU by this variable, and get them where NVIDIA's runtime is the default. */
const NO_GPUS = { name: 'NVIDIA_VISIBLE_DEVICES', value: 'void' };

function podOf({ spec, settings, storageRoot, mounts }: Site, { uid, gid }: UnixUser, container: V1Container) {
  const { volumes, volumeMounts } = volumesFor(mounts, storageRoot, settings.storage_claim);
  return {
    restartPolicy: 'Never',
    automountServiceAccountToken: false,
    enableServiceLinks: false,
    terminationGracePeriodSeconds: Math.ceil(spec.supervision.stop_grace_s) + 10,
    imagePullSecrets: settings.image_pull_secrets.map((name) => ({ name })),
    securityContext: { runAsUser: uid, runAsGroup: gid, seccompProfile: { type: 'RuntimeDefault' } },
    volumes,
    containers: [
      {
        ...container,
        workingDir: '/',
        terminationMessagePolicy: 'FallbackToLogsOnError',
        volumeMounts: [...volumeMounts, ...(container.volumeMounts ?? [])],
      },
    ],
  } satisfies V1PodSpec;
}
