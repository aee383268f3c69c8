import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { TrainplaneError } from '../../contract/errors.ts';
import type { Confinement, Mount } from '../../contract/isolation.ts';
import { VARIABLE_NAME } from '../../contract/job-environment.ts';
import { deviceGroups, jobDevices } from '../../isolation/gpu-devices.ts';
import { SYSTEM_PATH, type TreeOptions } from '../../isolation/process-tree.ts';
import { runtimeMounts, runtimeVariables } from '../../isolation/runtime.ts';
import type { TrainerConfig } from './trainer-config.ts';

/**
 * How the job's command runs on this machine. It gets all of the machine's GPU devices or none. With only some, CUDA
 * would renumber them and CUDA_VISIBLE_DEVICES would stop matching nvidia-smi; the watchdog holds a job to its own.
 */
export function treeOptionsOf(config: TrainerConfig, scratchDir: string): TreeOptions {
  const { command, cwd, tag, runtime, realGpus } = config;
  const devices = jobDevices(realGpus > 0);
  const deviceMounts = devices.map((source): Mount => ({ source, access: 'device' }));
  const mounts = runtime
    ? [...runtimeMounts(runtime), ...deviceMounts, ...profileMounts(config), ...config.mounts]
    : [];
  const confinement = config.confinement && withAccessTo(devices, config.confinement);
  return { command, cwd, env: variablesOf(config), confinement, mounts, scratchDir, tag };
}

/** A job that root starts has no groups but these. Any other server's job keeps that account's groups. */
function withAccessTo(devices: string[], confinement: Confinement): Confinement {
  const { user } = confinement;
  return user ? { ...confinement, user: { ...user, groups: deviceGroups(devices) } } : confinement;
}

function variablesOf({ runtime, variables }: TrainerConfig): Record<string, string> {
  const base = runtime ? runtimeVariables(runtime) : imageVariables();
  // On a machine with no Node of its own, the capsule's serves.
  const hasNode = (base.PATH ?? '').split(':').some((folder) => existsSync(join(folder, 'node')));
  const PATH = [base.PATH, ...(hasNode ? [] : [dirname(process.execPath)])].join(':');
  const PYTHONPATH = [variables.PYTHONPATH, base.PYTHONPATH].filter(Boolean).join(':');
  return { ...base, PATH, ...variables, PYTHONPATH };
}

/** An image's own ENV, such as LD_LIBRARY_PATH, is a part of its runtime. */
function imageVariables(): Record<string, string> {
  const isOfImage = (name: string) =>
    VARIABLE_NAME.test(name) && !/^(TRAINPLANE_.*|HOME|TMPDIR|PWD|OLDPWD)$/.test(name);
  const own = Object.entries(process.env).filter(([name, value]) => value && isOfImage(name));
  return { PATH: SYSTEM_PATH, LANG: 'C.UTF-8', PYTHONUNBUFFERED: '1', ...Object.fromEntries(own) };
}

function profileMounts({ profile: { profile, mounts } }: TrainerConfig): Mount[] {
  return mounts.map(({ path, writable }): Mount => {
    if (existsSync(path)) return { source: path, access: writable ? 'write' : 'read' };
    const problem = `The profile ${profile} mounts ${path}, which does not exist on this machine.`;
    throw new TrainplaneError('failed', `${problem} Ask an administrator to correct server.yaml.`);
  });
}
