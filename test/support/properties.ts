import type { Parameters } from 'fast-check';

const { CI, PROPERTY_SEED, PROPERTY_EFFORT = '1' } = process.env;

/** The same cases every time in CI, and new ones elsewhere. A failure prints its seed, which PROPERTY_SEED replays. */
export function cases(count: number): Pick<Parameters, 'numRuns' | 'seed'> {
  const seed = PROPERTY_SEED ?? (CI === 'true' ? '1' : undefined);
  return { numRuns: count * Number(PROPERTY_EFFORT), ...(seed && { seed: Number(seed) }) };
}
