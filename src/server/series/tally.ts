import type { Bucket, SeriesId } from '../../contract/api/browsing.ts';
import { parseRewardSeriesName } from '../../contract/reward-series.ts';
import type { Tally } from '../db/tables.ts';

/** Each series is summed up at all these widths as it arrives, so a chart reads few rows however long the run is. */
export const WIDTHS = [1, 8, 64, 512, 4096, 32_768, 262_144];
export const WIDEST = Math.max(...WIDTHS);

/** Whether its single entries are read from the table of points or of episodes. */
export function hasRowsOfItsOwn({ kind, name }: SeriesId): boolean {
  return kind === 'metric' || (kind === 'reward' && parseRewardSeriesName(name).by === 'episode');
}

/** The widths at which a series has buckets. Only a series by step has any of width 1. */
export function widthsOf({ kind, name }: SeriesId): number[] {
  return kind === 'metric' || parseRewardSeriesName(name).by === 'episode' ? WIDTHS.slice(1) : WIDTHS;
}

/** PostgreSQL refuses a sum that overflows, and that would stop a run's reports for good. */
const LARGEST_TERM = 1e290;

/** A null value is a gap: a NaN, or a fault. */
export function tallyOf(step: number, value: number | null): Tally {
  const total = Math.max(-LARGEST_TERM, Math.min(value ?? 0, LARGEST_TERM));
  const gaps = value === null ? 1 : 0;
  return { first_step: step, last_step: step, counted: 1 - gaps, gaps, total, low: value, high: value };
}

/** Takes a value out of a bucket's count and mean. The bucket's extremes cannot be undone, and stay. */
export function retractionOf(step: number, value: number | null): Tally {
  const tally = tallyOf(step, value);
  return { ...tally, counted: -tally.counted, gaps: -tally.gaps, total: -tally.total, low: null, high: null };
}

export function combine(a: Tally | undefined, b: Tally): Tally {
  if (!a) return b;
  return {
    first_step: Math.min(a.first_step, b.first_step),
    last_step: Math.max(a.last_step, b.last_step),
    counted: a.counted + b.counted,
    gaps: a.gaps + b.gaps,
    total: a.total + b.total,
    low: either(Math.min, a.low, b.low),
    high: either(Math.max, a.high, b.high),
  };
}

function either(pick: typeof Math.min, x: number | null, y: number | null): number | null {
  return x === null || y === null ? (x ?? y) : pick(x, y);
}

/** At most `points` buckets, in order of step. Each keeps its extremes and its gaps, so no spike or NaN is lost. */
export function downsample(tallies: Tally[], points: number): Bucket[] {
  const middle = ({ first_step, last_step }: Tally) => (first_step + last_step) / 2;
  const middles = [...new Set(tallies.map(middle))].sort((a, b) => a - b);
  const [start = 0, end = 0] = [middles[0], middles.at(-1)];
  const binOf = (step: number) =>
    middles.length <= points ? step : Math.min(points - 1, Math.floor(((step - start) / (end - start)) * points));
  const bins = new Map<number, Tally>();
  for (const tally of tallies) {
    const bin = binOf(middle(tally));
    bins.set(bin, combine(bins.get(bin), tally));
  }
  return [...bins.values()].sort((a, b) => middle(a) - middle(b)).map(bucketOf);
}

function bucketOf({ first_step: from, last_step: to, counted: count, gaps, total, low, high }: Tally): Bucket {
  if (count === 0) return { from, to, count, gaps, mean: null, min: null, max: null };
  const mean = low === null || high === null ? null : Math.max(low, Math.min(total / count, high));
  return { from, to, count, gaps, mean, min: low, max: high };
}
