import type { Resources } from '../../contract/job-spec.ts';
import { capabilitiesOf } from '../../executors/catalog/lookup.ts';

export interface Grant {
  /** As `Resources.candidates` names them. */
  gpus: string[];
  /** For CUDA_VISIBLE_DEVICES. */
  indexes: number[];
}

/** Emulated GPUs have no index of their own, so they are lent ones that no real GPU and no other job has. */
export function grantOf(gpus: string[], resources: Resources, taken: number[]): Grant {
  const { first_emulated_index: first, emulated } = resources;
  // A cluster's own scheduler chooses among its GPUs; here they are only counted.
  if (!emulated) return { gpus, indexes: capabilitiesOf(resources).usesServerGpus ? gpus.map(Number) : [] };
  const indexes: number[] = [];
  for (let index = first; indexes.length < gpus.length; index++) if (!taken.includes(index)) indexes.push(index);
  return { gpus, indexes };
}

/** The GPUs to give a job, or undefined if it does not fit among those that are not `taken`. */
export function placeOnFreeGpus(
  { pools, candidates }: Pick<Resources, 'pools' | 'candidates'>,
  taken: ReadonlySet<string>,
): string[] | undefined {
  const chosen = new Map<number, string[]>();
  const claimed = new Set(taken);
  const largestFirst = [...pools.entries()].sort(([, a], [, b]) => b.gpus_per_node - a.gpus_per_node);
  for (const [index, pool] of largestFirst) {
    const nodes = (candidates[index] ?? [])
      .map((node) => node.filter((gpu) => !claimed.has(gpu)))
      .filter((free) => free.length >= pool.gpus_per_node)
      // The fullest node that fits, which keeps whole nodes free for jobs that need them.
      .sort((a, b) => a.length - b.length)
      .slice(0, pool.nodes);
    if (nodes.length < pool.nodes) return undefined;
    const gpus = nodes.flatMap((free) => free.slice(0, pool.gpus_per_node));
    for (const gpu of gpus) claimed.add(gpu);
    chosen.set(index, gpus);
  }
  return pools.flatMap((_, index) => chosen.get(index) ?? []);
}
