import type { ApiClient } from '../../client/api-client.ts';
import type { Bucket } from '../../contract/api/browsing.ts';
import type { Run } from '../../contract/api/runs.ts';
import { parseRewardSeriesName, rewardsToShow } from '../../contract/reward-series.ts';
import { chart } from '../output/chart.ts';
import { count, round } from '../output/layout.ts';
import type { CommandResult } from '../output/result.ts';

const POINTS = 300;
/** Single rewards are mostly 0 or 1, and show no trend. */
const EPISODES_PER_POINT = 8;

interface Curve {
  /** `step`, `validation` or `episode`. */
  by: string;
  /** Null for the whole run. */
  environment: string | null;
  buckets: Bucket[];
}

export async function rewards(client: ApiClient, { run_id }: Run): Promise<CommandResult> {
  const shown = rewardsToShow(await client.series(run_id)).flatMap(({ whole, parts }) => [whole, ...parts]);
  const curves: Curve[] = [];
  for (const { kind, name, count: scored, gaps } of shown) {
    const { by, environment = null } = parseRewardSeriesName(name);
    const points = by === 'episode' ? Math.min(POINTS, Math.ceil((scored + gaps) / EPISODES_PER_POINT) || 1) : POINTS;
    curves.push({ by, environment, buckets: await client.buckets(run_id, { kind, name, points }) });
  }
  return {
    json: curves,
    text: curves.map(curveText).join('\n\n') || `${run_id} has no rewards that were scored here.`,
  };
}

function curveText({ by, environment, buckets }: Curve): string {
  const points = buckets.flatMap(({ to: step, mean: value }) => (value === null ? [] : { step, value }));
  const faults = buckets.reduce((sum, { gaps }) => sum + gaps, 0);
  const last = points.at(-1);
  const title = `${by === 'validation' ? 'validation ' : ''}reward${environment ? ` in ${environment}` : ''}`;
  const latest = last ? `${round(last.value)} at ${by === 'episode' ? by : 'step'} ${last.step}` : 'none';
  const heading = `${title}: ${latest}${faults > 0 ? ` (${count(faults, 'fault')}, not in the mean)` : ''}`;
  return points.length > 1 ? `${heading}\n${chart(points, Math.min(process.stdout.columns || 80, 120))}` : heading;
}
