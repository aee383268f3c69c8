import type { Finding } from '../../contract/api/operations.ts';
import { formatBytes } from '../../text/sizes.ts';

/** What a job finds on its node. */
export interface NodeFacts {
  /** The real ones that it holds. */
  gpus: number;
  devices: string[];
  cpus: number;
  lockableBytes: number;
  hasInfiniband: boolean;
  hasPython: boolean;
}

type Result = Omit<Finding, 'name'>;

export function judgeNode(facts: NodeFacts): Finding[] {
  const withoutPython: Finding = {
    name: 'cuda',
    status: facts.gpus > 0 ? 'warning' : 'off',
    message: 'The job has no python3, so CUDA was not tried. Name a method with --method.',
  };
  return [
    { name: 'cpus', ...judgeCpus(facts) },
    { name: 'memlock', ...judgeLockedMemory(facts) },
    { name: 'devices', ...judgeDevices(facts) },
    ...(facts.hasPython ? [] : [withoutPython]),
  ];
}

/** Each GPU's process keeps a CPU busy, and the episode server needs one as well. */
function judgeCpus({ cpus, gpus }: NodeFacts): Result {
  if (cpus > gpus) return { status: 'ok', message: `The job may use ${cpus}` };
  return {
    status: 'warning',
    message: `The job may use ${cpus}, and its GPUs will wait with fewer than ${gpus + 1}. Raise the profile's "cpus".`,
  };
}

function judgeLockedMemory({ lockableBytes, hasInfiniband }: NodeFacts): Result {
  if (!Number.isFinite(lockableBytes)) return { status: 'ok', message: 'The job may lock any amount of memory' };
  const limit = `The job may lock ${formatBytes(lockableBytes)} of memory`;
  if (!hasInfiniband) return { status: 'ok', message: `${limit}, which matters only with InfiniBand` };
  return {
    status: 'warning',
    message: `${limit}, and InfiniBand needs more. Set LimitMEMLOCK=infinity for the service that starts jobs: slurmd, containerd, or the server.`,
  };
}

/** The runner has already failed a job whose user cannot open NVIDIA's devices. */
function judgeDevices({ gpus, devices }: NodeFacts): Result {
  if (gpus === 0) return { status: 'off', message: 'The profile has no real GPUs' };
  if (devices.length > 0) return { status: 'ok', message: `The job has ${devices.join(', ')}` };
  return {
    status: 'problem',
    message: 'The profile has GPUs, and the job finds no GPU device. Install the driver, or set "emulated: true".',
  };
}
