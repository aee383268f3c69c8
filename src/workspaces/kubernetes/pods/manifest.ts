import type { V1Container, V1Pod } from '@kubernetes/client-node';
import { GIB, MIB } from '../../../contract/limits.ts';
import type { ContainerOptions } from '../../provider.ts';
import { installScript } from '../scripts/install.ts';
import { PRIVATE, SH, SHARED } from '../scripts/layout.ts';
import { NO_NETWORK, outsideOnly } from '../scripts/network.ts';
import type { PodSettings } from '../settings.ts';

/** Not the executor's label, or it would take these pods for the run's trainers. */
export const TAG_LABEL = 'trainplane/workspace-of';
export const OWNER_LABEL = 'trainplane/workspace-owner';
export const CONTAINERS = { install: 'install', workspace: 'workspace', relay: 'relay' };

/** What root needs to install packages and run services. Container runtimes give more than these by default. */
const CAPABILITIES = ['CHOWN', 'DAC_OVERRIDE', 'FOWNER', 'KILL', 'SETGID', 'SETUID', 'NET_BIND_SERVICE'];
const NOBODY = 65534;

export interface PodOptions extends ContainerOptions {
  /** In place of the setting. */
  reserve?: number;
}

export interface PodPlan extends PodOptions {
  image: string;
  /** The size of the files that are put in before the policy starts. */
  layerBytes: number;
}

export function podManifest(settings: PodSettings, plan: PodPlan, name: string, labels: Record<string, string>): V1Pod {
  const { memory_bytes: memory, disk_bytes: disk, processes } = plan.limits;
  const share = (amount: number) => Math.ceil(amount * (plan.reserve ?? settings.reserve));
  const helper = {
    image: settings.helper_image,
    volumeMounts: [
      { name: 'shared', mountPath: SHARED },
      { name: 'private', mountPath: PRIVATE },
    ],
    resources: {
      requests: { cpu: '5m', memory: '8Mi', 'ephemeral-storage': '8Mi' },
      limits: { cpu: '1', memory: '512Mi', 'ephemeral-storage': '1Gi' },
    },
  };
  const install = container(CONTAINERS.install, {
    ...helper,
    command: ['/bin/sh', '-c', installScript(plan.hasNetwork ? outsideOnly(settings) : NO_NETWORK)],
    env: [{ name: 'NODE_ADDRESS', valueFrom: { fieldRef: { fieldPath: 'status.hostIP' } } }],
    securityContext: { runAsUser: 0, readOnlyRootFilesystem: true, capabilities: only(['NET_ADMIN']) },
  });
  const workspace = container(CONTAINERS.workspace, {
    image: plan.image,
    command: [SH, `${SHARED}/warden`, ...[memory, disk, processes].map(String)],
    // CUDA's images ask for every GPU by this variable.
    env: [{ name: 'NVIDIA_VISIBLE_DEVICES', value: 'void' }],
    volumeMounts: [
      { name: 'shared', mountPath: SHARED, readOnly: true },
      { name: 'shm', mountPath: '/dev/shm' },
    ],
    resources: {
      requests: {
        cpu: `${Math.ceil(1000 * settings.cpu_request)}m`,
        memory: String(share(memory)),
        'ephemeral-storage': String(share(disk) + plan.layerBytes),
      },
      // Passing these costs the files, so they lie well above the limits that the warden keeps.
      limits: {
        cpu: `${Math.ceil(1000 * settings.cpu_limit)}m`,
        memory: String(Math.ceil(1.5 * memory + settings.cpu_limit * 512 * MIB)),
        'ephemeral-storage': String(2 * disk + plan.layerBytes + 4 * GIB),
      },
    },
    securityContext: { runAsUser: 0, runAsGroup: 0, capabilities: only(CAPABILITIES) },
  });
  const relay = container(CONTAINERS.relay, {
    ...helper,
    command: [SH, `${SHARED}/relay`, String(Math.ceil(settings.start_timeout))],
    securityContext: { runAsUser: NOBODY, runAsGroup: NOBODY, readOnlyRootFilesystem: true, capabilities: only([]) },
  });
  const { nameservers } = settings;
  return {
    metadata: {
      name,
      labels: { 'app.kubernetes.io/managed-by': 'trainplane', ...labels },
      annotations: { 'cluster-autoscaler.kubernetes.io/safe-to-evict': 'false' },
    },
    spec: {
      restartPolicy: 'Never',
      hostname: 'workspace',
      automountServiceAccountToken: false,
      enableServiceLinks: false,
      terminationGracePeriodSeconds: 1,
      imagePullSecrets: settings.image_pull_secrets.map((secret) => ({ name: secret })),
      nodeSelector: settings.node_selector,
      tolerations: settings.tolerations,
      ...(nameservers.length > 0 && { dnsPolicy: 'None', dnsConfig: { nameservers } }),
      securityContext: { seccompProfile: { type: 'RuntimeDefault' } },
      volumes: [
        { name: 'shared', emptyDir: {} },
        { name: 'private', emptyDir: {} },
        { name: 'shm', emptyDir: { medium: 'Memory', sizeLimit: '128Mi' } },
      ],
      initContainers: [install],
      containers: [workspace, relay],
    },
  };
}

function container(name: string, { command = [], securityContext, ...rest }: Omit<V1Container, 'name'>): V1Container {
  return {
    name,
    ...rest,
    // Kubernetes would fill in "$(NAME)", and read "$$" as one dollar.
    command: command.map((word) => word.replaceAll('$', '$$$$')),
    imagePullPolicy: 'IfNotPresent',
    terminationMessagePolicy: 'FallbackToLogsOnError',
    securityContext: { allowPrivilegeEscalation: false, ...securityContext },
  };
}

const only = (add: string[]) => ({ drop: ['ALL'], add });
