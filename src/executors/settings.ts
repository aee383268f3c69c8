// The key `executors` of server.yaml: how each engine is reached.
import * as z from 'zod';
import { imageName } from '../contract/executor.ts';
import { absolutePath, duration } from '../formats/setting-values.ts';

const runnerContainer = { runner_image: imageName.optional(), bubblewrap: z.boolean().default(false) };

const slurm = z.strictObject({
  bin: absolutePath.optional(),
  conf: absolutePath.optional(),
  bubblewrap: z.boolean().default(true),
  poll_interval: duration.default(5),
});

const docker = z.strictObject({
  ...runnerContainer,
  socket: absolutePath.default('/var/run/docker.sock'),
  network: z.string().default('host'),
  poll_interval: duration.default(1),
});

const kubernetes = z.strictObject({
  ...runnerContainer,
  kubeconfig: absolutePath.optional(),
  context: z.string().optional(),
  namespace: z.string().default('default'),
  storage_claim: z.string().optional(),
  series_label: z.string().default('trainplane/series'),
  image_pull_secrets: z.array(z.string()).default([]),
  pull_patience: duration.default(300),
  poll_interval: duration.default(2),
});

export const executorSettings = z.strictObject({
  slurm: slurm.prefault({}),
  docker: docker.prefault({}),
  kubernetes: kubernetes.prefault({}),
});

export type SlurmSettings = z.output<typeof slurm>;
export type DockerSettings = z.output<typeof docker>;
export type KubernetesSettings = z.output<typeof kubernetes>;

/** All that it takes to reach one engine. It is stored with a run, so that an edit of server.yaml cannot lose that. */
export type EngineAddress =
  | { executor: 'local' }
  | ({ executor: 'slurm' } & SlurmSettings)
  | ({ executor: 'docker' } & DockerSettings)
  | ({ executor: 'kubernetes' } & KubernetesSettings);

export function engineAddress(
  executor: EngineAddress['executor'],
  settings: z.output<typeof executorSettings>,
): EngineAddress {
  return { executor, ...(executor !== 'local' && settings[executor]) } as EngineAddress;
}
