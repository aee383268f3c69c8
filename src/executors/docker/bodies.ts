// The bodies that create a run's containers.
import { existsSync } from 'node:fs';
import { totalmem } from 'node:os';
import type { NodeRequest } from '../../contract/executor.ts';
import type { Mount, UnixUser } from '../../contract/isolation.ts';
import { deviceGroups, jobDevices } from '../../isolation/gpu-devices.ts';
import { RUNNER_CAPABILITIES } from '../containers.ts';

export const RUN_LABEL = 'trainplane.run';
/** `runner`, `cache`, or a node's rank. */
export const PART_LABEL = 'trainplane.part';
/** `NET_ADMIN` brings up the loopback of a source that is kept off the network. */
const CAPABILITIES_TO_CONFINE = ['SYS_ADMIN', 'NET_ADMIN', 'SYS_CHROOT', 'SETUID', 'SETGID', 'SETPCAP', 'KILL'];

export interface Daemon {
  /** Its containers' root is the account that runs it, and that is the only user who can write to the storage root. */
  isRootless: boolean;
  isPodman: boolean;
  network: string;
}

export interface Part {
  runId: string;
  part: string;
  image: string;
  command: string[];
  mounts: Mount[];
  user: UnixUser;
  graceS: number;
}

export function runnerContainer(daemon: Daemon, part: Part, bubblewrap: boolean): object {
  const body = container(daemon, part);
  const capabilities = [...RUNNER_CAPABILITIES, ...(bubblewrap ? CAPABILITIES_TO_CONFINE : [])];
  const powers = { CapAdd: part.user.uid === 0 ? capabilities : [], ...(bubblewrap && leaveToConfine(daemon)) };
  return { ...body, HostConfig: { ...body.HostConfig, ...powers } };
}

export function nodeContainer(
  daemon: Daemon,
  part: Part,
  { request, devices, env }: { request: NodeRequest; devices: number[]; env: Record<string, string> },
): object {
  const body = container(daemon, part, devices.length > 0);
  const { cpus, memory_bytes: memory } = request;
  const files = [
    ...(existsSync('/dev/infiniband') ? ['/dev/infiniband'] : []),
    ...(daemon.isPodman ? devices.map((index) => `nvidia.com/gpu=${index}`) : []),
  ];
  const gpus = { Driver: 'nvidia', DeviceIDs: devices.map(String), Capabilities: [['gpu']] };
  return {
    ...body,
    Env: [...body.Env, ...Object.entries(env).map(([name, value]) => `${name}=${value}`)],
    HostConfig: {
      ...body.HostConfig,
      NanoCpus: cpus && Math.round(cpus * 1e9),
      Memory: memory,
      MemorySwap: memory,
      ShmSize: Math.floor((memory ?? totalmem()) / 2),
      Devices: files.map((path) => ({
        PathOnHost: path,
        PathInContainer: path.startsWith('/') ? path : '',
        CgroupPermissions: 'rwm',
      })),
      // A device keeps its mode and group inside the container.
      GroupAdd: daemon.isRootless ? [] : deviceGroups(jobDevices(devices.length > 0)).map(String),
      // InfiniBand pins its buffers.
      Ulimits: files.includes('/dev/infiniband') ? [{ Name: 'memlock', Soft: -1, Hard: -1 }] : [],
      DeviceRequests: devices.length > 0 && !daemon.isPodman ? [gpus] : [],
    },
  };
}

/** bubblewrap makes namespaces and mounts a new /proc, both of which a container is kept from by default. */
function leaveToConfine({ isPodman }: Daemon): object {
  return {
    SecurityOpt: ['seccomp=unconfined', 'apparmor=unconfined', ...(isPodman ? ['unmask=ALL'] : [])],
    MaskedPaths: [],
    ReadonlyPaths: [],
  };
}

function container({ isRootless, network }: Daemon, part: Part, hasGpus = false) {
  return {
    Image: part.image,
    Entrypoint: part.command,
    Cmd: [],
    WorkingDir: '/',
    User: isRootless ? '0:0' : `${part.user.uid}:${part.user.gid}`,
    // CUDA's images ask for every GPU by this variable, and get them where NVIDIA's runtime is the default.
    Env: hasGpus ? [] : ['NVIDIA_VISIBLE_DEVICES=void'],
    Labels: { [RUN_LABEL]: part.runId, [PART_LABEL]: part.part },
    Healthcheck: { Test: ['NONE'] },
    StopTimeout: Math.ceil(part.graceS) + 10,
    HostConfig: {
      NetworkMode: network,
      CapDrop: ['ALL'],
      SecurityOpt: ['no-new-privileges'],
      Mounts: part.mounts.map(({ source, target = source, access }) => ({
        Type: 'bind',
        Source: source,
        Target: target,
        ReadOnly: access === 'read',
      })),
    },
  };
}
