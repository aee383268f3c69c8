import type { WorkspaceNetwork } from '../contract/workspace.ts';

/** What a driver or a verifier says of itself. Callers read this, and never compare a name. */
export interface Traits {
  needs: Needs;
  /** What scores it, for reports. */
  scoredBy: string;
  /** Set where the scoring is Trainplane's own. Scores of two revisions do not compare. */
  revision?: number;
  /** What the scoring looks at: only the task's answer, whatever it reports through `onReads`, or what we cannot see. */
  reads: 'answer' | 'reported' | 'unknown';
  /** Whether a task's answer, given as the reply, may score well. A pattern or a rubric's notes do not. */
  paysBareAnswer: boolean;
  /** Whether an episode may have tools or a dialogue, and so more than one turn. */
  hasTools: boolean;
  /** Whether an episode in which the policy calls no tool has no reward, so that scoring it is a fault. */
  needsToolCall?: boolean;
  /** Whether a stored rollout can be scored again without being played. */
  scoresStoredRollouts: boolean;
}

/** What admission must find in the deployment. */
export interface Needs {
  /** It runs code that the environment's author wrote, which must be confined. */
  confinement?: boolean;
  /** `because` goes on from the environment's name, as in "has a Python plugin". */
  python?: { because: string; atLeast?: string };
  sandbox?: boolean;
  /** Its own workers run in the sandbox, which an external Sandbox Fusion server cannot do. */
  localSandbox?: boolean;
  /** Each of its episodes has a workspace. */
  workspace?: { network: WorkspaceNetwork; hasSetup: boolean };
  /** The rubric that the deployment's judge scores it by. */
  rubric?: string;
  /** Someone's service that it calls, and the owner's secret that goes there. */
  service?: { url: string; secret?: string };
}
