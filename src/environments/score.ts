import { isJsonObject } from '../contract/json.ts';
import { MAX_COMPONENT_NAME_CHARACTERS, MAX_COMPONENTS } from '../contract/limits.ts';

export interface Score {
  reward: number;
  /** Named parts of the reward. Whoever sees the reward sees these. */
  components?: Record<string, number>;
  /** Only the environment's owner sees these. */
  details?: unknown;
  /** Of a built-in verifier. */
  revision?: number;
  undecided?: true;
  unreadable?: true;
}

export const COMPONENTS_RULE = `up to ${MAX_COMPONENTS} names of up to ${MAX_COMPONENT_NAME_CHARACTERS} characters, each with a finite number or a boolean`;

/** Reads a reward that someone else's code gave, alone or as `{reward, components, details}`. */
export function readScore(returned: unknown): Score | { problem: string } {
  const fields: Record<string, unknown> = isJsonObject(returned) ? returned : { reward: returned };
  const { reward, components, details, ...unexpected } = fields;
  if (!isNumeric(reward) || Object.keys(unexpected).length > 0)
    return { problem: 'it returned neither a finite number, a boolean nor {reward, components, details}' };
  const score: Score = { reward: Number(reward), details: details ?? undefined };
  if (components === undefined || components === null) return score;
  if (!areComponents(components)) return { problem: `its components are not ${COMPONENTS_RULE}` };
  const entries = Object.entries(components).map(([name, value]) => [name, Number(value)]);
  return entries.length > 0 ? { ...score, components: Object.fromEntries(entries) } : score;
}

export function areComponents(value: unknown): value is Record<string, number | boolean> {
  if (!isJsonObject(value)) return false;
  const entries = Object.entries(value);
  const isComponent = ([name, part]: [string, unknown]) =>
    name !== '' && name.length <= MAX_COMPONENT_NAME_CHARACTERS && isNumeric(part);
  return entries.length <= MAX_COMPONENTS && entries.every(isComponent);
}

function isNumeric(value: unknown): value is number | boolean {
  return typeof value === 'boolean' || Number.isFinite(value);
}
