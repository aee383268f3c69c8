import type { ExecutorDefinition } from '../definition.ts';
import { docker } from '../docker/definition.ts';
import { kubernetes } from '../kubernetes/definition.ts';
import { local } from '../local/definition.ts';
import { slurm } from '../slurm/definition.ts';

/** The one list of executors. To add one, give it a folder beside these and name its definition here. */
export const EXECUTORS: readonly ExecutorDefinition[] = [local, docker, slurm, kubernetes];

/** The executor of a profile that names none. */
export const DEFAULT_EXECUTOR = local.name;
