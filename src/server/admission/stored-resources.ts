import { isDeepStrictEqual } from 'node:util';
import { TrainplaneError } from '../../contract/errors.ts';
import type { JobSpec, Pool, Resources } from '../../contract/job-spec.ts';
import type { Settings } from '../settings/schema.ts';
import { resolveResources } from './resources.ts';

/**
 * Asks today's profiles for the nodes and GPUs that a stored spec had. The mounts, devices, engine options and longest
 * time are then today's. The stored command was written for its executor, nodes and overrides, so those cannot change.
 */
export function resolveStoredResources({ run_id, resources: stored }: JobSpec, settings: Settings): Resources {
  try {
    const profiles = stored.pools.map((pool, index) =>
      profileText(pool, index === 0 ? stored.profile : profileOfPool(stored, pool, index, settings)),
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

/** A spec names only its first profile. A later pool takes one with the same GPUs, and if it can the same engine options. */
function profileOfPool(stored: Resources, pool: Pool, index: number, settings: Settings): string {
  const fitting = Object.keys(settings.profiles).flatMap((name) => {
    const alone = resolveOrNull(profileText(pool, name), settings);
    if (alone?.executor !== stored.executor || !isDeepStrictEqual(alone.pools, [pool])) return [];
    if (pool.gpus_per_node > 0 && alone.emulated !== stored.emulated) return [];
    const isUnchanged =
      JSON.stringify([alone.requests[0], alone.candidates[0]]) ===
      JSON.stringify([stored.requests[index], stored.candidates[index]]);
    return { name, isUnchanged };
  });
  const best = fitting.find(({ isUnchanged }) => isUnchanged) ?? fitting[0];
  if (best) return best.name;
  throw refuse(`No profile offers the pool ${pool.name} any more (${nodesOf(pool)}, series ${pool.series ?? 'cpu'}).`);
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

function shapeOf({ executor, pools }: Resources): string {
  return `${pools.map(nodesOf).join(' and ')} on the ${executor} executor`;
}

function nodesOf({ nodes, gpus_per_node }: Pool): string {
  return `${nodes} ${nodes === 1 ? 'node' : 'nodes'} of ${gpus_per_node} GPUs`;
}

function refuse(message: string): TrainplaneError {
  return new TrainplaneError('profile_invalid', message);
}
