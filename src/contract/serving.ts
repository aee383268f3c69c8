import type { JsonObject } from './json.ts';
import type { Split } from './operation.ts';
import type { WorkspaceDeclaration } from './workspace.ts';

/** All that an episode server is told of a manifest. It names one split, and says nothing of the other. */
export interface Serving {
  /** The name of the driver that plays its episodes. */
  driver: string;
  name: string;
  version: string;
  description?: string;
  split: Split;
  /** The split's own folder of files, relative to the environment. */
  files?: string;
  /** Where the policy's tools come from, such as a plugin's entry. A workspace brings its own besides. */
  tools?: string;
  verifier?: VerifierDeclaration;
  workspace?: WorkspaceDeclaration;
  /** Whatever else the driver needs. Two runs that differ in it do not compare. */
  source?: JsonObject;
  /** The column of the tasks by whose values curves and reports are also given. */
  group_by?: string;
  reward_range?: [number, number];
  unreadable_reply?: 'fault' | 'worst';
  sandbox_required: boolean;
  max_steps?: number;
  max_workers: number;
  timeouts: { tool: number; verify: number };
}

/** A manifest's `verifier`. Its kind knows what the other keys mean. */
export interface VerifierDeclaration {
  kind: string;
}
