// Unless it is asked for more, Slurm gives a node's trainer processes, episode server and plugins one CPU to share.

import type { Resources } from '../../contract/job-spec.ts';
import { slurm } from './commands.ts';
import type { SlurmRequest, SlurmSettings } from './settings.ts';

const CPUS_PER_GPU = 8;
const CPUS_WITHOUT_GPUS = 4;

/** Gives a number of CPUs to each pool whose profile names none. */
export async function withDefaultCpus(settings: SlurmSettings, resources: Resources): Promise<Resources> {
  if (resources.requests.every(({ cpus }) => cpus)) return resources;
  const nodes = await slurm(settings, 'sinfo', ['--all', '--noheader', '--exact', '--format=%P|%c|%G']);
  const requests = resources.requests.map((one) => ({ ...one, cpus: one.cpus ?? defaultCpus(one, nodes) }));
  return { ...resources, requests };
}

/**
 * `listing` has a line for each kind of node, with its partition, CPUs and generic resources. A job asks for no more
 * than its GPUs' share of the leanest node that could take it, so that the default never keeps it from a node.
 */
export function defaultCpus({ gpus, partition, gres = 'gpu' }: SlurmRequest, listing: string): number | undefined {
  const fitting = listing.split('\n').flatMap((line) => {
    const [name = '', cpus = '', resources = ''] = line.split('|');
    const nodeGpus = countOf(gres, resources);
    if (!cpus || nodeGpus < gpus) return [];
    // The default partition's name ends in a star.
    const isInPartition = partition ? partition.split(',').includes(name.replace(/\*$/, '')) : name.endsWith('*');
    return { isInPartition, share: Math.floor(Number.parseInt(cpus, 10) * (gpus > 0 ? gpus / nodeGpus : 1)) };
  });
  // Slurm should then refuse the job for its GPUs, and not for CPUs that nobody asked for.
  if (fitting.length === 0) return undefined;
  // Some sites move a job to whichever partition has its GPUs.
  const own = fitting.filter(({ isInPartition }) => isInPartition);
  const shares = (own.length > 0 ? own : fitting).map(({ share }) => share);
  return Math.max(1, Math.min(gpus > 0 ? gpus * CPUS_PER_GPU : CPUS_WITHOUT_GPUS, ...shares));
}

/** `resources` reads like `gpu:h200:8(S:0-1),shard:16`. */
function countOf(gres: string, resources: string): number {
  const entries = resources.replace(/\(.*?\)/g, '').split(',');
  const matching = entries.filter((entry) => entry.startsWith(`${gres}:`));
  return matching.reduce((sum, entry) => sum + (Number(entry.split(':').at(-1)) || 0), 0);
}
