import { writeFile } from 'node:fs/promises';
import type { ApiClient } from '../../client/api-client.ts';
import { readPages } from '../../client/pages.ts';
import type { SeriesSummary } from '../../contract/api/browsing.ts';
import type { MetricPoint, Run } from '../../contract/api/runs.ts';
import { parseRewardSeriesName } from '../../contract/reward-series.ts';
import { toCsv } from '../../formats/csv.ts';
import { chart, terminalWidth } from '../output/chart.ts';
import { curveText } from '../output/curves.ts';
import { count, inert, round } from '../output/layout.ts';
import { type CommandResult, wantsJson } from '../output/result.ts';
import { overviewOf, readCurves, readEveryStep, scoredSeries } from './job-curves.ts';

const PLATFORM = 'platform:';

interface Flags {
  key?: string;
  hardware?: boolean;
  rewards?: boolean;
  csv?: boolean;
  output?: string;
}

/** A point of the platform's is the mean of `count` episodes, and so has no place or time of its own. */
type Point = MetricPoint | (Pick<MetricPoint, 'key' | 'step' | 'value'> & { seq: null; time: null; count: number });

export async function metrics(client: ApiClient, run: Run, flags: Flags): Promise<CommandResult> {
  const { run_id } = run;
  const all: MetricPoint[] = [];
  for await (const point of readPages((page) => client.metrics(run_id, { ...page, key: flags.key }), 10_000))
    all.push(point);
  const reported = all.filter(({ key }) => flags.key || key.startsWith('hardware:') === Boolean(flags.hardware));
  const isData = Boolean(flags.output || flags.csv || wantsJson());
  // Scripts take every row for one that the job reported, so data has the platform's curves only when asked.
  const wantsScored = flags.key
    ? flags.key.startsWith(PLATFORM) && reported.length === 0
    : flags.rewards || !(isData || flags.hardware);
  const scored = (wantsScored ? await scoredSeries(client, run) : []).filter(
    (one) => !flags.key || keyOf(one) === flags.key,
  );
  if (!isData) return { json: undefined, text: await drawing(client, run, { reported, scored }, flags) };

  const points: Point[] = [...reported, ...(await scoredPoints(client, run, scored))];
  if (flags.output) {
    await writeFile(flags.output, `${csv(points)}\n`);
    return {
      json: { file: flags.output, points: points.length },
      text: `Wrote ${count(points.length, 'point')} of ${run_id} to ${flags.output}.`,
    };
  }
  // Names are made safe before they are quoted. Afterwards, that could take a quote or a comma with it.
  return { json: points, text: flags.csv ? csv(points.map((point) => ({ ...point, key: inert(point.key) }))) : '' };
}

/** Such as `platform:reward`, `platform:validation/component/format` or `platform:group/algebra:alice/math@v1`. */
function keyOf({ kind, name }: SeriesSummary): string {
  const { by, environment, label } = parseRewardSeriesName(name);
  const path = [by === 'step' ? [] : by, kind, label ?? []].flat().join('/');
  return `${PLATFORM}${path}${environment ? `:${environment}` : ''}`;
}

async function scoredPoints(client: ApiClient, run: Run, scored: SeriesSummary[]): Promise<Point[]> {
  const points: Point[] = [];
  for (const series of scored) {
    for (const { to: step, mean: value, count } of await readEveryStep(client, run, series))
      if (value !== null) points.push({ seq: null, key: keyOf(series), step, value, time: null, count });
  }
  return points;
}

async function drawing(
  client: ApiClient,
  run: Run,
  { reported, scored }: { reported: MetricPoint[]; scored: SeriesSummary[] },
  flags: Flags,
): Promise<string> {
  const ofPlatform = flags.key
    ? (await readCurves(client, run, scored)).map((one) => curveText(one, flags.key))
    : await overviewOf(client, run, scored, { titleOf: keyOf, howToDraw: '--key draws one of these in full.' });
  const series = new Map<string, MetricPoint[]>();
  for (const point of reported) series.get(point.key)?.push(point) ?? series.set(point.key, [point]);
  const curves = [...series].sort(([a], [b]) => a.localeCompare(b)).map(([key, ofKey]) => curve(key, ofKey));
  const hint = flags.key
    ? 'Leave --key out to see those that it has.'
    : flags.hardware
      ? 'The first is taken after the monitor interval.'
      : 'With ingest on, a job reports them with "from tuneplane import report".';
  return [...ofPlatform, ...curves].join('\n\n') || `${run.run_id} has no such metrics. ${hint}`;
}

function curve(key: string, points: MetricPoint[]): string {
  const { step, value } = points.reduce((latest, point) => (point.step >= latest.step ? point : latest));
  const heading = `${inert(key)}: ${typeof value === 'number' ? round(value) : value} at step ${step} (${count(points.length, 'point')})`;
  return points.length > 1 ? `${heading}\n${chart(points, terminalWidth())}` : heading;
}

function csv(points: Point[]): string {
  // Number() keeps "-Infinity" from being taken for a formula.
  const rows = points.map(({ key, step, value, time }) => [key, step, Number(value), time]);
  return toCsv([['key', 'step', 'value', 'time'], ...rows]);
}
