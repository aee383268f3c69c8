import type { WorkspaceLimits, WorkspaceNetwork } from '../../../contract/workspace.ts';

/** The column of a task's row that holds its `TaskPlan`. */
export const PLAN_COLUMN = 'harbor';

/** What the push made of a task's folder. Bundles store it, so this is a stored format. Paths start at the environment. */
export interface TaskPlan {
  folder: string;
  /** With neither of these, the task gets the deployment's image. */
  image?: string;
  build?: { bases: string[]; timeout_s: number };
  /** Whether `environment/` is copied into the working folder. */
  has_files: boolean;
  workdir?: string;
  env: Record<string, string>;
  limits: Partial<WorkspaceLimits>;
  network: WorkspaceNetwork;
  /** How long the policy's tool calls may take in all. */
  agent_s?: number;
  verifier: {
    timeout_s: number;
    env: Record<string, string>;
    /** The CTRF reports that `test.sh` asks its runner for. */
    reports: string[];
    /** False if the tests name reward.txt and never reward.json, which only the policy's code could then have written. */
    reads_json: boolean;
    imports_from_workdir: boolean;
    /** It runs pytest or unittest, which end with a summary. */
    names_runner: boolean;
    /** It gives its reward by the runner's exit code, so a report with a failure cannot go with a reward. */
    needs_all: boolean;
    /** What in the working folder would decide which runner it gets. */
    project_files: string[];
  };
  /** The command that runs the solution once it is in `/solution`. */
  solve?: string;
}
