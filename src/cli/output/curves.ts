// The curves that the platform keeps of what it scored: the reward, its components, and the reward in each group of tasks.
import type { Bucket, SeriesSummary } from '../../contract/api/browsing.ts';
import { parseRewardSeriesName, rewardSeriesTitle } from '../../contract/reward-series.ts';
import { chart, sparkline, terminalWidth } from './chart.ts';
import { count, inert, oneLine, round, table } from './layout.ts';

export interface Curve {
  series: SeriesSummary;
  buckets: Bucket[];
}

export function curveText({ series, buckets }: Curve, title = rewardSeriesTitle(series)): string {
  const points = pointsOf(buckets);
  const faults = buckets.reduce((sum, { gaps }) => sum + gaps, 0);
  const last = points.at(-1);
  const axis = parseRewardSeriesName(series.name).by === 'episode' ? 'episode' : 'step';
  const latest = last ? `${round(last.value)} at ${axis} ${last.step}` : 'none';
  const heading = `${inert(oneLine(title))}: ${latest}${faults > 0 ? ` (${count(faults, 'fault')}, not in the mean)` : ''}`;
  return points.length > 1 ? `${heading}\n${chart(points, terminalWidth())}` : heading;
}

/** A line for each curve, since a run may have hundreds. */
export function curveTable(curves: Curve[], titleOf: (series: SeriesSummary) => string): string {
  const rows = curves.map(({ series, buckets }) => {
    const values = pointsOf(buckets).map(({ value }) => value);
    const [first, latest] = [values[0], values.at(-1)].map((value) => (value === undefined ? null : round(value)));
    return { curve: oneLine(titleOf(series)), scored: series.count, first, latest, trend: sparkline(values) };
  });
  return table(rows, '');
}

function pointsOf(buckets: Bucket[]): { step: number; value: number }[] {
  return buckets.flatMap(({ to: step, mean: value }) => (value === null ? [] : { step, value }));
}
