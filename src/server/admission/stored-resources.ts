import { TrainplaneError } from '../../contract/errors.ts';
import type { JobSpec, Pool, Resources } from '../../contract/job-spec.ts';
import type { Settings } from '../settings/schema.ts';
import { resolveResources } from './resources.ts';

/**
 * Asks today's profiles for the nodes and GPUs that a stored spec had. The mounts, devices, engine options and longest
 * time are then today's. The stored command was written for its executor, GPUs and overrides, so those cannot change.
 */
export function resolveStoredResources({ run_id, resources: stored }: JobSpec, settings: Settings): Resources {
  try {
    const names = stored.profiles ?? [stored.profile];
    const profiles = stored.pools.map((pool, index) =>
      profileText(pool, names[index] ?? profileOfPool(stored, pool, index, settings)),
    );
    const current = resolveResources({ profiles }, settings);
    if (shapeOf(current) !== shapeOf(stored))
      throw refuse(`It had ${shapeOf(stored)}, and would now get ${shapeOf(current)}.`);
    const limits = [stored.time_limit_s, current.time_limit_s].filter((limit) => limit !== undefined);
    return {
      ...current,
      overrides: stored.overrides,
      time_limit_s: limits.length > 0 ? Math.min(...limits) : undefined,
    };
  } catch (error) {
    if (!(error instanceof TrainplaneError)) throw error;
    throw refuse(
      `The profiles have changed since ${run_id} was submitted. ${error.message} ` +
        `Ask an administrator, or submit anew: --init-from ${run_id} gives a training run this one's output.`,
    );
  }
}

/**
 * A spec of 0.2.0 names only its first profile. A later pool's is found by its GPUs and engine options, which must be
 * unchanged, so that the job never runs on a partition or an account that its user did not choose.
 */
function profileOfPool(stored: Resources, pool: Pool, index: number, settings: Settings): string {
  const offer = ({ executor, pools, requests, candidates }: Resources, at: number) =>
    JSON.stringify([executor, pools[at]?.series, requests[at], candidates[at]]);
  const fitting = Object.keys(settings.profiles).flatMap((name) => {
    const alone = resolveOrNull(profileText(pool, name), settings);
    if (!alone || offer(alone, 0) !== offer(stored, index)) return [];
    return { name, allowsItsTime: (alone.time_limit_s ?? Infinity) >= (stored.time_limit_s ?? Infinity) };
  });
  const best = fitting.find(({ allowsItsTime }) => allowsItsTime) ?? fitting[0];
  if (best) return best.name;
  throw refuse(`No profile offers the pool ${pool.name} (${nodesOf(pool)}) as it was.`);
}

function resolveOrNull(profile: string, settings: Settings): Resources | null {
  try {
    return resolveResources({ profiles: [profile] }, settings);
  } catch (error) {
    if (error instanceof TrainplaneError) return null;
    throw error;
  }
}

/** As `--profile` takes it. */
function profileText({ roles: [role], nodes, gpus_per_node }: Pool, name: string): string {
  return `${role ? `${role}=` : ''}${name}:${nodes * gpus_per_node}`;
}

function shapeOf({ executor, emulated, pools }: Resources): string {
  return `${pools.map(nodesOf).join(' and ')}${emulated ? ', emulated,' : ''} on the ${executor} executor`;
}

function nodesOf({ nodes, gpus_per_node, series }: Pool): string {
  return `${nodes} ${nodes === 1 ? 'node' : 'nodes'} of ${gpus_per_node} GPUs${series ? ` of the series ${series}` : ''}`;
}

function refuse(message: string): TrainplaneError {
  return new TrainplaneError('profile_invalid', message);
}
