// What the server, the runner and clients must agree on about a run that trains on several environments.
import { TrainplaneError } from './errors.ts';
import type { JobSpec } from './job-spec.ts';
import { formatReference, parseReference, type Reference } from './reference.ts';

export const MIN_WEIGHT = 0.001;
export const MAX_WEIGHT = 1_000_000;
export const WEIGHT_RULE = `a weight is a number from ${MIN_WEIGHT} to ${MAX_WEIGHT}`;

/** One of the environments behind a job's URL, as the episode server's state describes it. */
export interface MixMember {
  /** As owner/name@version. */
  ref: string;
  /** Its tasks have the indexes from `start` up to, but not including, `stop`. */
  start: number;
  stop: number;
  weight: number;
  /** Whether the policy is given tools, or an opening that may bring some. */
  has_tools: boolean;
  /** How many of its episodes a batch may hold, if each needs a worker. */
  max_workers?: number;
}

export function isMix({ environments }: Pick<JobSpec, 'environments'>): boolean {
  return environments.length > 1;
}

export function isWeight(weight: number): boolean {
  return weight >= MIN_WEIGHT && weight <= MAX_WEIGHT;
}

/** Such as "75%". */
export function shareText(weight: number, all: { weight?: number }[]): string {
  const total = all.reduce((sum, one) => sum + (one.weight ?? 1), 0);
  return `${Number(((100 * weight) / total).toPrecision(3))}%`;
}

/** The one of a run's environments that `text` names. Its owner and its version may be left out. */
export function environmentNamed<One extends Reference>(text: string, environments: One[]): One {
  const refs = environments.map(formatReference);
  const { owner, name, version } = parseReference(text);
  const [found, another] = environments.filter(
    (one) => one.name === name && one.owner === (owner ?? one.owner) && one.version === (version ?? one.version),
  );
  if (found && !another) return found;
  const problem = found ? `Several of the run's environments are called ${text}` : `The run has no environment ${text}`;
  const advice = refs.length > 0 ? `Name one of ${refs.join(', ')}.` : 'Leave the filter out.';
  throw new TrainplaneError('invalid_input', `${problem}. ${advice}`);
}
