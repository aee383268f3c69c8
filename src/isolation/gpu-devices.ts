import { execFile } from 'node:child_process';
import { existsSync, readdirSync, type Stats, statSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { findProgram } from '../files/paths.ts';
import { listGpus } from './nvidia-smi.ts';

export const UNIFIED_MEMORY_DEVICE = '/dev/nvidia-uvm';
export const INFINIBAND = '/dev/infiniband';

const GPU_DEVICE = /^(nvidia.*|gdrdrv|kfd|dri|dxg)$/;

/** The machine's device files for GPUs of any maker. Some are folders. */
export function gpuDevices(): string[] {
  return readdirSync('/dev').flatMap((name) => (GPU_DEVICE.test(name) ? join('/dev', name) : []));
}

/** What a job is given: InfiniBand if the machine has it, and either all of the GPUs or none. */
export function jobDevices(hasGpus: boolean): string[] {
  return [...(existsSync(INFINIBAND) ? [INFINIBAND] : []), ...(hasGpus ? gpuDevices() : [])];
}

/**
 * After a boot, NVIDIA's libraries make their device files on first use, through the setuid nvidia-modprobe. A confined
 * job cannot gain privileges, and would not see new files either. A failure here shows when the files are checked.
 */
export async function createNvidiaDevices(): Promise<void> {
  if (existsSync(UNIFIED_MEMORY_DEVICE)) return;
  // nvidia-smi makes the control device and one for each GPU, but not the one for unified memory.
  await listGpus().catch(() => {});
  const modprobe = findProgram('nvidia-modprobe');
  if (modprobe) await promisify(execFile)(modprobe, ['-u', '-c=0'], { timeout: 60_000 }).catch(() => {});
}

/** The groups, such as `video`, that a user must be in to open these devices. Root's group is never among them. */
export function deviceGroups(devices: string[]): number[] {
  const needsGroup = (file: Stats) =>
    file.isCharacterDevice() && (file.mode & 0o060) === 0o060 && (file.mode & 0o006) !== 0o006;
  const groups = devices.flatMap(statsOf).flatMap((file) => (needsGroup(file) && file.gid !== 0 ? file.gid : []));
  return [...new Set(groups)];
}

function statsOf(device: string): Stats[] {
  const stats = (path: string) => statSync(path, { throwIfNoEntry: false }) ?? [];
  const inside = statSync(device, { throwIfNoEntry: false })?.isDirectory() ? readdirSync(device) : [];
  return [device, ...inside.map((name) => join(device, name))].flatMap(stats);
}
