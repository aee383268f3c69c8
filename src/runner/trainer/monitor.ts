import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../contract/errors.ts';
import type { Supervision } from '../../contract/job-spec.ts';
import { type Gpu, listGpuProcesses, listGpus } from '../../isolation/nvidia-smi.ts';
import { resourceUse } from '../../isolation/process-table.ts';
import type { ProcessTree } from '../../isolation/process-tree.ts';
import type { TrainerSink } from '../spools/sink.ts';
import { Watchdog } from './watchdog.ts';

const OVERUSE = { code: 'gpu_overuse', subject: 'GPUs' };
const UNMONITORED = { code: 'gpu_unmonitored', subject: 'GPUs' };
/** So many readings in a row end that alert, so that a driver which fails now and then does not raise it each time. */
const READINGS_TO_RECOVER = 30;

interface Watch {
  trainer: ProcessTree;
  devices: (number | string)[];
  supervision: Supervision;
  sink: TrainerSink;
}

/** Samples the job's hardware use at the monitor interval, and runs the watchdog on it, until `signal` aborts. */
export async function monitor(
  { trainer, devices: named, supervision, sink }: Watch,
  signal: AbortSignal,
): Promise<void> {
  const devices = named.map(Number);
  // Slurm names a slice of a GPU by its UUID, which says nothing of the index that nvidia-smi shows.
  const action = devices.every(Number.isInteger) ? supervision.watchdog.action : 'off';
  const watchdog = new Watchdog(devices, { ...supervision.watchdog, action });
  const startedAt = Date.now();
  let previous = { at: startedAt, cpuSeconds: 0 };
  let readingsToRecover = 0;

  while (await sleep(supervision.monitor_interval_s * 1000, true, { signal }).catch(() => false)) {
    const [at, pids] = [Date.now(), trainer.pids()];
    const uses = pids.flatMap((pid) => resourceUse(pid) ?? []);
    const cpuSeconds = uses.reduce((sum, use) => sum + use.cpuSeconds, 0);
    const values: Record<string, number> = {};
    if (uses.length > 0) {
      values['hardware:cpu_percent'] = Math.max(0, (100_000 * (cpuSeconds - previous.cpuSeconds)) / (at - previous.at));
      values['hardware:memory_mib'] = uses.reduce((sum, use) => sum + use.residentBytes, 0) / 2 ** 20;
    }
    previous = { at, cpuSeconds };

    try {
      const [gpus, processes] = await Promise.all([listGpus(), listGpuProcesses()]);
      Object.assign(values, gpuValues(gpus.filter(({ index }) => devices.includes(index))));
      const used = gpus.filter(({ uuid }) =>
        processes.some(({ pid, gpuUuid }) => gpuUuid === uuid && pids.includes(pid)),
      );
      if (readingsToRecover > 0 && --readingsToRecover === 0)
        sink.alert({ ...UNMONITORED, over: true, message: 'GPU use can be watched again.' });
      const wasOverused = watchdog.isOverused;
      const ruling = watchdog.observe(
        used.map(({ index }) => index),
        Date.now(),
      );
      if (ruling?.action === 'warn') sink.alert({ ...OVERUSE, message: ruling.message });
      if (wasOverused && !watchdog.isOverused)
        sink.alert({ ...OVERUSE, over: true, message: 'The job keeps to its own GPUs again.' });
      if (ruling?.action === 'stop') sink.interrupt('stopped', ruling.message);
    } catch (error) {
      const [why] = messageOf(error).split('\n');
      if (readingsToRecover === 0) sink.alert({ ...UNMONITORED, message: `GPU use cannot be watched: ${why}` });
      readingsToRecover = READINGS_TO_RECOVER;
    }
    sink.hardware({ type: 'metrics', step: Math.round((at - startedAt) / 1000), time: at / 1000, values });
  }
}

function gpuValues(gpus: Gpu[]): Record<string, number> {
  const readings = gpus.flatMap(({ index, utilization, memoryUsedMib }): [string, number][] => [
    [`hardware:gpu${index}/utilization_percent`, utilization],
    [`hardware:gpu${index}/memory_mib`, memoryUsedMib],
  ]);
  return Object.fromEntries(readings.filter(([, value]) => Number.isFinite(value)));
}
