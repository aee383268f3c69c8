// A job's nodes are ranked from 0, pool after pool.
import type { Pool, Resources } from './job-spec.ts';

/** Each pool with its request, and the rank of its first node. */
export function rankedPools({ pools, requests }: Resources) {
  return pools.map((pool, index) => ({
    ...pool,
    request: requests[index] ?? { gpus: 0 },
    firstRank: pools.slice(0, index).reduce((sum, { nodes }) => sum + nodes, 0),
  }));
}

/** The node's pool, and how many GPUs the nodes of lower rank hold. */
export function poolOfRank({ pools }: Resources, rank: number): Pool & { gpusBefore: number } {
  const nodes = pools.flatMap((pool) => Array.from({ length: pool.nodes }, () => pool));
  const pool = nodes[rank];
  if (!pool) throw new RangeError(`The job has no rank ${rank}.`);
  return { ...pool, gpusBefore: nodes.slice(0, rank).reduce((sum, node) => sum + node.gpus_per_node, 0) };
}

/** The GPUs that the command has on one node. Emulated ones do not count. */
export function realGpusOf(resources: Resources, { rank, isWholeJob }: { rank: number; isWholeJob?: boolean }): number {
  if (resources.emulated) return 0;
  return isWholeJob ? resources.gpus : poolOfRank(resources, rank).gpus_per_node;
}

/** The one node without GPUs that fills an evaluation's cache. */
export function cacheResources(resources: Resources): Resources {
  const pools = resources.pools.slice(0, 1).map((pool) => ({ ...pool, nodes: 1, gpus_per_node: 0 }));
  return { ...resources, nodes: 1, gpus: 0, gpus_per_node: 0, pools, requests: [{ gpus: 0 }] };
}
