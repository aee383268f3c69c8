import * as z from 'zod';
import type { NodeRequest } from '../../contract/executor.ts';
import { absolutePath, duration, scalarText } from '../../formats/setting-values.ts';
import { CONTAINER_SETTINGS } from '../definition.ts';

export const kubernetesSettings = z.strictObject({
  ...CONTAINER_SETTINGS,
  kubeconfig: absolutePath.optional(),
  context: z.string().optional(),
  namespace: z.string().default('default'),
  storage_claim: z.string().optional(),
  series_label: z.string().default('trainplane/series'),
  image_pull_secrets: z.array(z.string()).default([]),
  pull_patience: duration.default(300),
  poll_interval: duration.default(2),
});

export const kubernetesProfile = z
  .object({
    gpu_resource: z.string(),
    node_selector: z.record(z.string(), scalarText),
    tolerations: z.array(z.record(z.string(), z.union([z.string(), z.number()]))),
    queue: z.string(),
  })
  .partial();

export type KubernetesSettings = z.output<typeof kubernetesSettings>;
export type KubernetesRequest = NodeRequest & z.output<typeof kubernetesProfile>;
