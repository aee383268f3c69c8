// What is asked of Slurm. The batch step is the runner, which starts a step for each pool once the job is laid out.

import { CAPSULE_VARIABLES } from '../../contract/api/runner-config.ts';
import type { Resources } from '../../contract/job-spec.ts';
import { rankedPools } from '../../contract/ranks.ts';
import { shellQuote } from '../../text/shell.ts';
import { capsuleCommand } from '../capsule.ts';
import type { SlurmRequest } from './settings.ts';

/** Slurm would give a job the limits of the server's process, whose few megabytes of locked memory break InfiniBand. */
const NODES_OWN_LIMITS = '--propagate=NONE';

/** sbatch's options. Several pools make a heterogeneous job, each of whose parts gets `common`. */
export function allocation(resources: Resources, common: string[]): string[] {
  return rankedPools(resources).flatMap(({ nodes, request }, index) => {
    const { partition, account, qos, constraint, memory_bytes: memory }: SlurmRequest = request;
    const site = { partition, account, qos, constraint, mem: memory && `${Math.ceil(memory / 2 ** 20)}M` };
    return [...(index > 0 ? [':'] : []), ...common, NODES_OWN_LIMITS, ...shape(nodes, request), ...options(site)];
  });
}

/** Slurm's own limit kills with no grace, so it is only a backstop behind the runner's. */
export function timeOption(limitS: number | undefined, graceS: number): string[] {
  return limitS === undefined ? [] : [`--time=${Math.ceil((limitS + graceS) / 60) + 1}`];
}

/** Anyone who may see the queue can read this, so it holds paths and nothing else. */
export function batchScript(capsule: string, privateDir: string): string {
  const nodeAddress = 'sinfo --noheader --Node --nodes="$SLURMD_NODENAME" --Format=nodeaddr:256';
  return [
    '#!/bin/sh',
    `set -- $(${nodeAddress})`,
    `export ${CAPSULE_VARIABLES.address}="\${1:-$SLURMD_NODENAME}"`,
    `exec ${capsuleCommand(capsule, 'runner', 'run', privateDir).map(shellQuote).join(' ')}`,
    '',
  ].join('\n');
}

export function nodeLaunchers(resources: Resources, capsule: string): string[][] {
  return rankedPools(resources).map(({ nodes, request, firstRank }, index, pools) => [
    'srun',
    ...(pools.length > 1 ? [`--het-group=${index}`] : []),
    ...shape(nodes, request),
    // Were Slurm to end the other ranks, they would get no grace, and their exit code would hide the first.
    ...['--kill-on-bad-exit=0', '--wait=0', '--mpi=none', '--export=ALL', '--quiet', NODES_OWN_LIMITS],
    ...capsuleCommand(capsule, 'node-agent', String(firstRank), 'SLURM_PROCID'),
  ]);
}

function shape(nodes: number, { cpus, gpus, gres = 'gpu' }: SlurmRequest): string[] {
  const perNode = { 'ntasks-per-node': 1, 'cpus-per-task': cpus && Math.ceil(cpus), gres: gpus && `${gres}:${gpus}` };
  return options({ nodes, ntasks: nodes, ...perNode });
}

function options(values: Record<string, string | number | undefined>): string[] {
  return Object.entries(values).flatMap(([name, value]) => (value ? [`--${name}=${value}`] : []));
}
