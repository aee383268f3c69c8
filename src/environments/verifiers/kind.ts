import type * as z from 'zod';
import type { VerifierDeclaration } from '../../contract/serving.ts';
import type { Task } from '../../contract/task.ts';
import type { Listeners, Site } from '../site.ts';
import type { Traits } from '../traits.ts';
import type { Plugins } from '../workers/plugins.ts';
import type { Verifier } from '../workers/verifier.ts';

export type { Verifier };

/** One way of scoring a rollout. `Declaration` is the manifest's `verifier` that selects it. */
export interface VerifierKind<Declaration extends VerifierDeclaration = VerifierDeclaration> {
  /** Kinds that share a `kind` in the manifest share one schema, and tell their declarations apart in `claims`. */
  schema: z.ZodObject<{ kind: z.ZodLiteral<string> }>;
  claims?(declaration: Declaration): boolean;
  /** `version` is the environment's. */
  traitsOf(declaration: Declaration, version: string): VerifierTraits;
  /** What would keep a task from being scored well, for the push to warn of. */
  problemOf?(declaration: Declaration, task: Task, hasWorkspace: boolean): string | undefined;
  /** Throws whatever would keep it from scoring, so that the run stops before its trainer starts. */
  start(declaration: Declaration, context: VerifierContext): Promise<RunningVerifier>;
}

export interface VerifierTraits extends Omit<Traits, 'hasTools' | 'scoresStoredRollouts'> {
  /** The entry of the environment's own code that it runs. */
  plugin?: string;
}

export interface VerifierContext {
  site: Site;
  listeners: Listeners;
  plugins: Plugins;
}

export interface RunningVerifier {
  verify: Verifier;
  close?(): Promise<void>;
}
