import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { findProgram } from '../files/paths.ts';

export interface Gpu {
  index: number;
  uuid: string;
  name: string;
  /** Percent. Like the memory, it is NaN where the card does not report it. */
  utilization: number;
  memoryUsedMib: number;
}

/** Empty on a machine without nvidia-smi. It throws if there is one and it fails. */
export async function listGpus(): Promise<Gpu[]> {
  const rows = await query('--query-gpu=index,uuid,utilization.gpu,memory.used,name');
  return rows.map(([index, uuid = '', utilization, memory, ...name]) => ({
    index: Number(index),
    uuid,
    name: name.join(', '),
    utilization: Number(utilization),
    memoryUsedMib: Number(memory),
  }));
}

export async function listGpuProcesses(): Promise<{ pid: number; gpuUuid: string }[]> {
  const rows = await query('--query-compute-apps=pid,gpu_uuid');
  return rows.map(([pid, gpuUuid = '']) => ({ pid: Number(pid), gpuUuid }));
}

async function query(fields: string): Promise<string[][]> {
  const program = findProgram('nvidia-smi');
  if (!program) return [];
  const options = { timeout: 20_000, killSignal: 'SIGKILL' } as const;
  const { stdout } = await promisify(execFile)(program, [fields, '--format=csv,noheader,nounits'], options);
  return stdout
    .split('\n')
    .filter((line) => /^\d+,/.test(line))
    .map((line) => line.split(',').map((cell) => cell.trim()));
}
