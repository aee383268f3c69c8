import type { Parameters } from 'fast-check';
import { expect } from 'vitest';
import { TrainplaneError } from '../../src/contract/errors.ts';

const { CI, PROPERTY_SEED, PROPERTY_EFFORT = '1' } = process.env;

/** The same cases every time in CI, and new ones elsewhere. A failure prints its seed, which PROPERTY_SEED replays. */
export function cases(count: number): Pick<Parameters, 'numRuns' | 'seed'> {
  const seed = PROPERTY_SEED ?? (CI === 'true' ? '1' : undefined);
  return { numRuns: count * Number(PROPERTY_EFFORT), ...(seed && { seed: Number(seed) }) };
}

/** Undefined if `read` refuses with a message that holds `words`. Any other error is a crash, and is thrown. */
export function unlessRefused<Result>(read: () => Result, words: string | RegExp): Result | undefined {
  try {
    return read();
  } catch (error) {
    if (!(error instanceof TrainplaneError && error.isRefusal)) throw error;
    expect(error.message).toMatch(words);
    return undefined;
  }
}
