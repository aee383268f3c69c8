import { chownSync, writeFileSync } from 'node:fs';
import { asksEndpoint } from '../../contract/endpoint-methods.ts';
import type { Confinement, Mount } from '../../contract/isolation.ts';
import { jobEnvironment, sensitiveValues } from '../../contract/job-environment.ts';
import type { JobSpec, Resources, Supervision } from '../../contract/job-spec.ts';
import type { NodePlace, Placement } from '../../contract/job-variables.ts';
import { poolOfRank, realGpusOf } from '../../contract/ranks.ts';
import { experimentDir } from '../../contract/run-layout.ts';
import { HOST_RUNTIME, type Runtime } from '../../contract/runtime.ts';
import { networkVariables } from '../../isolation/installer-variables.ts';
import { shellQuote } from '../../text/shell.ts';
import type { RunnerContext } from '../context/context.ts';
import type { Workspace } from './workspace.ts';

export interface TrainerPlan {
  spec: JobSpec;
  /** With the GPUs of the whole job. */
  placement: Omit<Placement, 'node'>;
  workspace: Workspace;
  confinement: Confinement | undefined;
}

/** All that one node needs in order to run the job's own command. */
export interface TrainerConfig {
  tag: string;
  command: string[];
  cwd: string;
  variables: Record<string, string>;
  /** Null in a container, whose image is the runtime. */
  runtime: Runtime | null;
  confinement: Confinement | undefined;
  mounts: Mount[];
  profile: Pick<Resources, 'profile' | 'mounts'>;
  /** How many GPUs the command has on this node, not counting emulated ones. */
  realGpus: number;
  /** Whether the command is a method's, which computes with PyTorch on those GPUs. */
  needsCuda: boolean;
  /** Only training is sure to need Triton's compiler. */
  isTraining: boolean;
  devices: Placement['devices'];
  supervision: Supervision;
}

/** `given` are the GPUs that the engine chose for the node. */
export function trainerConfig(
  { journal, layout }: RunnerContext,
  { spec, placement: whole, workspace, confinement }: TrainerPlan,
  node: NodePlace,
  given: string[] = [],
): TrainerConfig {
  const { resources } = spec;
  const placement = { ...whole, node, devices: devicesOf(spec, node, whole.devices, given) };
  const network = asksEndpoint(spec.recipe) ? serversNetwork({ ...placement.extraEnv, ...spec.env }) : {};
  const passwords = Object.values(network).flatMap((value) => /:([^:@/]+)@/.exec(value)?.[1] ?? []);
  journal.masker.add([...sensitiveValues(spec, placement), ...passwords]);
  const { variables, warnings } = jobEnvironment(spec, placement);
  for (const warning of node.rank === 0 ? warnings : []) journal.notice(`warning: ${warning}`);
  return {
    tag: spec.run_id,
    command: spec.command,
    cwd: experimentDir(layout, spec),
    variables: {
      // PyTorch asks for the user's name, and the job's uid may have none.
      USER: spec.user,
      LOGNAME: spec.user,
      CUDA_DEVICE_ORDER: 'PCI_BUS_ID',
      // Without this, torchrun kills its workers 30 s after SIGTERM, even while they save. It takes whole seconds.
      TORCH_ELASTIC_SHUTDOWN_TIMEOUT: String(Math.ceil(spec.supervision.stop_grace_s)),
      ...network,
      ...variables,
      PYTHONPATH: [...workspace.pythonPath, variables.PYTHONPATH].filter(Boolean).join(':'),
    },
    runtime: spec.containers ? null : (spec.method_runtime ?? spec.runtime),
    confinement: spec.containers ? undefined : confinement,
    mounts: workspace.mounts,
    profile: { profile: resources.profile, mounts: resources.mounts },
    realGpus: realGpusOf(resources, node),
    needsCuda: spec.recipe.runtime_id !== HOST_RUNTIME && spec.operation !== 'export',
    isTraining: spec.operation === 'train',
    devices: placement.devices,
    supervision: spec.supervision,
  };
}

/** It is made empty at first, since a container's mounts must exist before the secrets are handed out. */
export function writeSecretsFile({ layout, config }: RunnerContext, secrets: Placement['secrets']): Mount {
  const all = { ...secrets, ...(secrets.HF_TOKEN && { HUGGING_FACE_HUB_TOKEN: secrets.HF_TOKEN }) };
  const lines = Object.entries(all).map(([name, value]) => `export ${name}=${shellQuote(value)}\n`);
  writeFileSync(layout.secretsFile, lines.join(''), { mode: 0o600 });
  if (config.jobUser) chownSync(layout.secretsFile, config.jobUser.uid, config.jobUser.gid);
  return { source: layout.secretsFile, access: 'read' };
}

/** An endpoint is reached as the server would reach it. Proxy variables come in two cases, and the run's own beats both. */
function serversNetwork(own: Record<string, string>): Record<string, string> {
  const names = Object.keys(own).map((name) => name.toLowerCase());
  return Object.fromEntries(
    Object.entries(networkVariables(process.env)).filter(([name]) => !names.includes(name.toLowerCase())),
  );
}

function devicesOf(
  { resources, containers }: JobSpec,
  { rank, isWholeJob }: NodePlace,
  granted: Placement['devices'],
  given: string[],
): Placement['devices'] {
  if (isWholeJob) return granted;
  const { gpus_per_node: count, gpusBefore } = poolOfRank(resources, rank);
  if (resources.emulated) return granted.slice(gpusBefore, gpusBefore + count);
  if (!containers) return count > 0 ? given : [];
  // A container has only its own, numbered from 0.
  return Array.from({ length: count }, (_, index) => index);
}
