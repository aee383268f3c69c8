import { chownSync, existsSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { TrainplaneError } from '../contract/errors.ts';
import type { Confinement } from '../contract/isolation.ts';
import { jobEnvironment, sensitiveValues } from '../contract/job-environment.ts';
import type { JobSpec } from '../contract/job-spec.ts';
import type { Placement } from '../contract/job-variables.ts';
import { experimentDir } from '../contract/run-layout.ts';
import { shellQuote } from '../contract/shell.ts';
import type { Mount } from '../isolation/mounts.ts';
import { ProcessTree } from '../isolation/process-tree.ts';
import { runtimeMounts, runtimeVariables } from '../isolation/runtime.ts';
import type { RunnerContext } from './context.ts';
import type { Workspace } from './workspace.ts';

export interface TrainerPlan {
  spec: JobSpec;
  placement: Placement;
  workspace: Workspace;
  confinement: Confinement | undefined;
}

/** Starts the job's own command, with the contract's variables and nothing of the runner's. */
export function startTrainer(
  context: RunnerContext,
  { spec, placement, workspace, confinement }: TrainerPlan,
): ProcessTree {
  const { journal, layout } = context;
  journal.masker.add(sensitiveValues(spec, placement));
  const { variables, warnings } = jobEnvironment(spec, placement);
  const hardware = hardwareMounts(spec);
  if (holdsRealGpus(spec) && hardware.every(({ source }) => source === '/dev/infiniband')) {
    warnings.push(
      `the profile ${spec.resources.profile} has GPUs, but this machine has no GPU device. Is it meant to be "emulated: true"?`,
    );
  }
  for (const warning of warnings) journal.notice(`warning: ${warning}`);

  const runtime = spec.method_runtime ?? spec.runtime;
  const mounts = [...runtimeMounts(runtime), ...hardware, ...profileMounts(spec), ...workspace.mounts];
  if (spec.supervision.secrets_by === 'file') mounts.push(writeSecretsFile(layout.secretsFile, placement, confinement));
  return new ProcessTree({
    command: spec.command,
    cwd: experimentDir(layout, spec),
    env: {
      ...runtimeVariables(runtime),
      // PyTorch asks for the user's name, and the job's uid may have none.
      USER: spec.user,
      LOGNAME: spec.user,
      CUDA_DEVICE_ORDER: 'PCI_BUS_ID',
      ...variables,
      PYTHONPATH: [...workspace.pythonPath, variables.PYTHONPATH].filter(Boolean).join(':'),
    },
    confinement,
    mounts,
    scratchDir: layout.scratch,
    tag: spec.run_id,
  });
}

/**
 * All of the machine's GPU devices, or none. With only some, CUDA would renumber them and CUDA_VISIBLE_DEVICES would
 * stop matching nvidia-smi; the watchdog holds a job to its own.
 */
function hardwareMounts(spec: JobSpec): Mount[] {
  const wanted = holdsRealGpus(spec) ? /^(infiniband|nvidia.*|gdrdrv|kfd|dri|dxg)$/ : /^infiniband$/;
  return readdirSync('/dev')
    .filter((name) => wanted.test(name))
    .map((name) => ({ source: join('/dev', name), access: 'device' }));
}

function holdsRealGpus({ resources }: JobSpec): boolean {
  return resources.gpus > 0 && !resources.emulated;
}

function profileMounts({ resources }: JobSpec): Mount[] {
  return resources.mounts.map(({ path, writable }) => {
    if (existsSync(path)) return { source: path, access: writable ? 'write' : 'read' };
    const problem = `The profile ${resources.profile} mounts ${path}, which does not exist on this machine.`;
    throw new TrainplaneError('failed', `${problem} Ask an administrator to correct server.yaml.`);
  });
}

function writeSecretsFile(path: string, { secrets }: Placement, confinement: Confinement | undefined): Mount {
  const all = { ...secrets, ...(secrets.HF_TOKEN && { HUGGING_FACE_HUB_TOKEN: secrets.HF_TOKEN }) };
  const lines = Object.entries(all).map(([name, value]) => `export ${name}=${shellQuote(value)}\n`);
  rmSync(path, { force: true });
  writeFileSync(path, lines.join(''), { mode: 0o400 });
  if (confinement?.user) chownSync(path, confinement.user.uid, confinement.user.gid);
  return { source: path, access: 'read' };
}
