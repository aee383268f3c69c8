// Frameworks fall back on the CPU when CUDA does not start, and a job would then hold its GPUs idle for days.

import { existsSync, statSync } from 'node:fs';
import { TrainplaneError } from '../../contract/errors.ts';
import { createNvidiaDevices, gpuDevices, UNIFIED_MEMORY_DEVICE } from '../../isolation/gpu-devices.ts';
import { runToEnd } from '../../isolation/run-to-end.ts';
import type { TrainerSink } from '../spools/sink.ts';
import type { TrainerConfig } from './trainer-config.ts';
import { treeOptionsOf } from './tree-options.ts';

const CONTROL_DEVICE = '/dev/nvidiactl';
/** Importing PyTorch from a cold network file system can take minutes. */
const TIMEOUT_MINUTES = 10;
const LIST_OPENABLE = 'for file; do if [ -r "$file" ] && [ -w "$file" ]; then echo "$file"; fi; done';

type RunAsJob = (command: string[]) => Promise<{ code: number; output: string }>;

/** Makes the node's GPUs ready for the job's command, and throws if the command could not use them. */
export async function prepareGpus(
  config: TrainerConfig,
  scratchDir: string,
  sink: TrainerSink,
  signal: AbortSignal,
): Promise<void> {
  if (config.realGpus === 0) return;
  await createNvidiaDevices();
  if (gpuDevices().length === 0) {
    sink.notice(
      `warning: the profile ${config.profile.profile} has GPUs, but this machine has no GPU device. Is it meant to be "emulated: true"?`,
    );
  }
  const runAsJob: RunAsJob = (command) =>
    runToEnd({ ...treeOptionsOf(config, scratchDir), command }, TIMEOUT_MINUTES * 60_000, signal);
  if (existsSync(CONTROL_DEVICE)) await requireDevices(runAsJob);
  if (config.needsCuda) await requireCuda(runAsJob, config, sink);
}

async function requireDevices(runAsJob: RunAsJob): Promise<void> {
  if (!existsSync(UNIFIED_MEMORY_DEVICE)) {
    throw new TrainplaneError(
      'failed',
      `CUDA needs ${UNIFIED_MEMORY_DEVICE}, which does not exist and could not be made. ` +
        'Ask an administrator to run "nvidia-modprobe -u -c=0" as root on this node, at every boot.',
    );
  }
  const shared = [CONTROL_DEVICE, UNIFIED_MEMORY_DEVICE];
  const cards = gpuDevices().filter((path) => /^\/dev\/nvidia\d+$/.test(path));
  const { code, output } = await runAsJob(['/bin/sh', '-c', LIST_OPENABLE, 'devices', ...shared, ...cards]);
  if (code !== 0) throw new TrainplaneError('failed', `The GPU devices could not be checked. ${lastLines(output)}`);
  const closed = (paths: string[]) => paths.filter((path) => !output.split('\n').includes(path));
  // Slurm closes the cards that a job does not hold, and slices of one card share its file. So one open card may do.
  const lacksCards = closed(cards).length === cards.length;
  const missing = [...closed(shared), ...(lacksCards ? closed(cards) : [])];
  if (missing.length === 0) return;
  throw new TrainplaneError(
    'failed',
    `The job's user cannot open ${missing.map(describeFile).join(', ')}. Ask an administrator to give them the mode ` +
      '0666, or 0660 and a group such as "video". A server that is not run by root must be in that group.',
  );
}

async function requireCuda(runAsJob: RunAsJob, { isTraining }: TrainerConfig, sink: TrainerSink): Promise<void> {
  const { code, output } = await runAsJob([
    'python3',
    '-m',
    'tuneplane._methods.cuda',
    ...(isTraining ? ['train'] : []),
  ]);
  sink.output(output);
  if (code === 0) return;
  const stated = /^error: (.*)$/m.exec(output.slice(output.lastIndexOf('\nerror: ') + 1))?.[1];
  const killed = `CUDA did not start within ${TIMEOUT_MINUTES} minutes, or its check was killed. Try "nvidia-smi" on the node.`;
  const crashed = `CUDA could not be checked (exit code ${code}). ${lastLines(output)}`;
  throw new TrainplaneError('failed', stated ?? (code === 137 ? killed : crashed));
}

function describeFile(path: string): string {
  const { mode, uid, gid } = statSync(path);
  return `${path} (mode 0${(mode & 0o777).toString(8)}, owner ${uid}:${gid})`;
}

function lastLines(output: string): string {
  return output.trim().split('\n').slice(-2).join(' ').slice(-500);
}
