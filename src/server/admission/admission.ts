// The one way into the queue. A submission, a resume and a rescoring differ only in how they draft their specs.

import type { JobSpec } from '../../contract/job-spec.ts';
import { findRecipe } from '../../recipes/catalog/catalog.ts';
import type { Recipe } from '../../recipes/recipe.ts';
import { secretsFor } from '../accounts/secrets.ts';
import type { UserRow } from '../db/tables.ts';
import { requireNoEvalTasks } from '../integrity/admit-inputs.ts';
import { trainingWarnings } from '../integrity/warnings.ts';
import { requireRoomForRun } from '../registry/storage-quota.ts';
import { requireAccess } from '../runs/access.ts';
import type { Services } from '../services/services.ts';
import type { Applicant } from './applicant.ts';
import { requireExecutorCanRun } from './executor.ts';
import { requireUsableInputs } from './inputs.ts';
import { requireWithinQuota } from './quota-rules.ts';
import { requireNoReservedVariable, requireRuntimeForPlugins } from './rules.ts';
import { requireRuntimeContents } from './runtime-contents.ts';
import { requireVerifierAvailable } from './scoring.ts';

export interface Plan {
  spec: JobSpec;
  /** The `--then` steps. They are admitted now, so that one that cannot run is refused before the training starts. */
  followUps: JobSpec[];
}

export interface Admitted extends Plan {
  warnings: string[];
}

/** Throws to refuse the spec. `follows` is the run that a `--then` step follows, which is not stored yet. */
type Rule = (applicant: Applicant, spec: JobSpec, follows?: JobSpec) => unknown;

/** Every spec passes all of these, in this order. */
const RULES: Rule[] = [
  ({ db, user }, spec, follows) => requireAccess(db, user, spec, follows),
  requireUsableInputs,
  requireWithinQuota,
  ({ services, user }) => requireRoomForRun(services, user.name),
  (_, spec) => requireNoReservedVariable(spec),
  (_, spec) => requireRuntimeForPlugins(spec),
  (_, spec) => methodOf(spec).requireResources?.(spec.resources),
  (_, spec) => requireRuntimeContents(spec),
  ({ services, settings }, spec) => requireExecutorCanRun(services, settings, spec, methodOf(spec)),
  ({ services, settings }, spec) => requireVerifierAvailable(services, settings, spec),
  ({ services }, spec) => secretsFor(services, spec),
  ({ services }, spec) => requireNoEvalTasks(services, spec),
];

/** Gives the drafted specs if they pass every rule under today's settings. It stores nothing. */
export async function admit(
  services: Services,
  user: UserRow,
  draft: (applicant: Applicant) => Promise<Plan>,
): Promise<Admitted> {
  const settings = await services.settings.current();
  const applicant: Applicant = { services, db: services.db, user, settings, warnings: [] };
  const plan = await draft(applicant);
  for (const rule of RULES) await rule(applicant, plan.spec);
  for (const step of plan.followUps) for (const rule of RULES) await rule(applicant, step, plan.spec);
  const doubts = await trainingWarnings(services, user, plan.spec, plan.followUps);
  return { ...plan, warnings: [...applicant.warnings, ...doubts] };
}

/** A run that only scores stored rollouts starts no method, so it needs nothing of its nodes. */
function methodOf({ recipe, command }: JobSpec): Pick<Recipe, 'name' | 'spansNodes' | 'requireResources'> {
  return command.length > 0 ? findRecipe(recipe.name) : { name: recipe.name, spansNodes: true };
}
