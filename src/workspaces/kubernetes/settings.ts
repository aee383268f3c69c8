import * as z from 'zod';
import { absolutePath, duration, scalarText } from '../../formats/setting-values.ts';

/** Where clusters keep their pods, services and nodes, and clouds their metadata services. */
const PRIVATE_NETWORKS = ['10.0.0.0/8', '172.16.0.0/12', '192.168.0.0/16', '100.64.0.0/10', '169.254.0.0/16'];
/** Azure serves a machine's settings and secrets at this public address. */
const AZURE_HOST = '168.63.129.16/32';

const networks = z.array(z.cidrv4('write an IPv4 range, such as 10.1.2.0/24 or 10.1.2.3/32.'));

export const kubernetesWorkspaces = z.strictObject({
  kind: z.literal('kubernetes'),
  kubeconfig: absolutePath,
  context: z.string().optional(),
  namespace: z.string().min(1),
  helper_image: z.string().default('busybox:1.37.0-musl'),
  image_pull_secrets: z.array(z.string()).default([]),
  node_selector: z.record(z.string(), scalarText).default({}),
  tolerations: z.array(z.record(z.string(), z.union([z.string(), z.number()]))).default([]),
  cpu_request: z.number().positive().default(0.25),
  cpu_limit: z.number().positive().default(2),
  reserve: z.number().positive().max(1).default(1),
  start_timeout: duration.default(600),
  blocked_networks: networks.default([...PRIVATE_NETWORKS, AZURE_HOST]),
  allowed_networks: networks.default([]),
  nameservers: z.array(z.ipv4()).max(3).default([]),
});

export type PodSettings = z.output<typeof kubernetesWorkspaces>;
