// A sum from which a term can be taken out again. With one float, 1e300 + 1 - 1e300 would come to 0.

/** The parts add up to the sum with no rounding, as in Python's `math.fsum`. There are usually one or two. */
export type ExactSum = number[];

/** Terms are divided by this, so that no sum overflows. Dividing by a power of two rounds only terms below 1e-290. */
const SCALE = 2 ** 53;

export function plus(sum: ExactSum, term: number): ExactSum {
  const parts: number[] = [];
  let carried = term / SCALE;
  for (const part of sum) {
    const rounded = carried + part;
    const lost = Math.abs(carried) > Math.abs(part) ? part - (rounded - carried) : carried - (rounded - part);
    if (lost !== 0) parts.push(lost);
    carried = rounded;
  }
  return [...parts, carried];
}

export function meanOf(sum: ExactSum, count: number): number {
  return finite((sum.reduce((total, part) => total + part, 0) / count) * SCALE);
}

/** Turns an infinity into the nearest number that JSON can hold. */
export function finite(value: number): number {
  return Math.max(-Number.MAX_VALUE, Math.min(value, Number.MAX_VALUE));
}
