/** Who has a network besides the workspace's own loopback: nobody, only the grader, or the policy too. */
export type WorkspaceNetwork = 'none' | 'grading' | 'always';

export interface WorkspaceLimits {
  /** Of all its processes together. */
  memory_bytes: number;
  /** Of what it writes over its image. */
  disk_bytes: number;
  /** Threads count. */
  processes: number;
  /** Of one command of the policy's. */
  command_s: number;
}

/** Where a run's workspaces are made. The provider of that `kind` knows what the other keys mean. */
export interface WorkspaceChoice {
  kind: string;
  [setting: string]: unknown;
}

/** An image that a run used. `digest` covers the base alone, since the environment's own digest covers the rest. */
export interface ImageRecord {
  name: string;
  digest: string;
}

/** What an episode's record keeps of its workspace. */
export interface WorkspaceRecord {
  image: ImageRecord;
  /** What the policy changed in its working folder, as a unified diff. */
  diff: string;
  /** Changes that grading did not see, as they could have altered the grader. */
  undone?: string[];
}
