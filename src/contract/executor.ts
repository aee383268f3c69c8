import * as z from 'zod';
import type { Mount } from './isolation.ts';

export const imageName = z
  .string()
  .regex(/^(?!.*\.\.)[a-zA-Z0-9][\w./:@-]{0,499}$/, 'write an image name, such as python:3.12.');

/** What each node of one pool asks of its engine. It also holds the profile's keys that are the executor's own. */
export interface NodeRequest {
  cpus?: number;
  memory_bytes?: number;
  /** Emulated GPUs are not counted here. */
  gpus: number;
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
