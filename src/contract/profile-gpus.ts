import type { Resources } from './job-spec.ts';

/**
 * How many GPUs a job takes of each of its profiles. A spec of 0.2.0 names only its first profile, so a later pool goes
 * by its series, which is the profile's name unless server.yaml gave another.
 */
export function gpusByProfile({ profile, profiles = [profile], pools }: Resources): Map<string, number> {
  const gpus = new Map<string, number>();
  for (const [index, pool] of pools.entries()) {
    const name = profiles[index] ?? pool.series ?? pool.name;
    gpus.set(name, (gpus.get(name) ?? 0) + pool.nodes * pool.gpus_per_node);
  }
  return gpus;
}
