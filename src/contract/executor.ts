import * as z from 'zod';
import type { Mount } from './isolation.ts';

export const EXECUTORS = ['local', 'docker', 'slurm', 'kubernetes'] as const;
export type ExecutorName = (typeof EXECUTORS)[number];

export const imageName = z
  .string()
  .regex(/^(?!.*\.\.)[a-zA-Z0-9][\w./:@-]{0,499}$/, 'write an image name, such as python:3.12.');

export function runsContainers(executor: ExecutorName): boolean {
  return executor === 'docker' || executor === 'kubernetes';
}

/** These hand out the GPUs of the server's own machine. The others have schedulers of their own. */
export function isOneMachine(executor: ExecutorName): boolean {
  return executor === 'local' || executor === 'docker';
}

/** What each node of one pool asks of its engine. */
export interface NodeRequest {
  cpus?: number;
  memory_bytes?: number;
  /** Real ones only. */
  gpus: number;
  partition?: string;
  account?: string;
  qos?: string;
  constraint?: string;
  gres?: string;
  gpu_resource?: string;
  node_selector?: Record<string, string>;
  tolerations?: Record<string, string | number>[];
  queue?: string;
}

export interface Containers {
  /** Of the job's own command. */
  image: string;
  /** Of the runner and the episode server. It holds the answers, so a submitter never chooses it. */
  runner_image: string;
  /** Whether the runner's container gets the privileges to confine plugins and the sandbox by bubblewrap. */
  bubblewrap: boolean;
}

/** A runner that has laid out its job asks for the nodes with this. */
export const nodeLaunch = z.object({
  stage: z.enum(['job', 'cache']).describe("The job itself, or the one node that fills an evaluation's cache first"),
  runner: z.string().max(300).describe('host:port, where the nodes find the runner'),
  token: z.string().max(100).describe('Lets each node join once'),
  mounts: z.array(z.object({ source: z.string(), target: z.string().optional(), access: z.enum(['read', 'write']) })),
});

export type NodeLaunch = Omit<z.output<typeof nodeLaunch>, 'mounts'> & { mounts: Mount[] };
