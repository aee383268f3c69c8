import * as z from 'zod';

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
  /** Of what one tool call shows the policy. */
  output_bytes: number;
}

/** Where a run's workspaces are made. The provider of that `kind` knows what the other keys mean. */
export interface WorkspaceChoice {
  kind: string;
  [setting: string]: unknown;
}

/** What admission decided about a run's workspaces. */
export interface WorkspaceTerms {
  provider: WorkspaceChoice;
  /** The deployment's `sandbox_image`, for a task that names none. */
  default_image: string;
}

/** The manifest's `workspace`, with sizes in bytes and times in seconds. */
export interface WorkspaceDeclaration {
  image?: string;
  files?: string;
  test_files?: string;
  setup?: string;
  network?: boolean | 'grading';
  limits?: { memory?: number; disk?: number; processes?: number; command?: number; output?: number };
  protect?: string[];
  keep?: string[];
}

/** The images of one task, or of all a split's. */
export interface TaskImages {
  /** Those that it names, and the bases of its Dockerfiles. */
  names: string[];
  /** It has a Dockerfile. */
  isBuilt?: boolean;
  usesDefault?: boolean;
}

export const imageRecord = z.object({
  name: z.string(),
  digest: z.string().describe("Of the image alone. The environment's own digest covers its files and setup"),
});

export const workspaceRecord = z.object({
  image: imageRecord,
  diff: z.string().describe('What the policy changed in its working folder, as a unified diff'),
  undone: z
    .array(z.string())
    .optional()
    .describe('Changes that grading did not see, as they could have altered the grader'),
});

export type ImageRecord = z.output<typeof imageRecord>;
export type WorkspaceRecord = z.output<typeof workspaceRecord>;
