import { writeFile } from 'node:fs/promises';
import type { ApiClient } from '../../client/api-client.ts';
import { readPages } from '../../client/pages.ts';
import type { MetricPoint, Run } from '../../contract/api/runs.ts';
import { toCsv } from '../../formats/csv.ts';
import { chart } from '../output/chart.ts';
import { count, inert, round } from '../output/layout.ts';
import type { CommandResult } from '../output/result.ts';

export async function metrics(
  client: ApiClient,
  { run_id }: Run,
  flags: { key?: string; hardware?: boolean; csv?: boolean; output?: string },
): Promise<CommandResult> {
  const all: MetricPoint[] = [];
  for await (const point of readPages((page) => client.metrics(run_id, { ...page, key: flags.key }), 10_000))
    all.push(point);
  const points = all.filter(({ key }) => flags.key || key.startsWith('hardware:') === Boolean(flags.hardware));
  if (flags.output) {
    await writeFile(flags.output, `${csv(points)}\n`);
    return {
      json: { file: flags.output, points: points.length },
      text: `Wrote ${count(points.length, 'point')} of ${run_id} to ${flags.output}.`,
    };
  }
  // Names are made safe before they are quoted. Afterwards, that could take a quote or a comma with it.
  if (flags.csv) return { json: points, text: csv(points.map((point) => ({ ...point, key: inert(point.key) }))) };
  const series = new Map<string, MetricPoint[]>();
  for (const point of points) series.get(point.key)?.push(point) ?? series.set(point.key, [point]);
  const hint = flags.key
    ? 'Leave --key out to see those that it has.'
    : flags.hardware
      ? 'The first is taken after the monitor interval.'
      : 'With ingest on, a job reports them with "from tuneplane import report".';
  const curves = [...series].sort(([a], [b]) => a.localeCompare(b)).map(([key, ofKey]) => curve(key, ofKey));
  return { json: points, text: curves.join('\n\n') || `${run_id} has no such metrics. ${hint}` };
}

function curve(key: string, points: MetricPoint[]): string {
  const { step, value } = points.reduce((latest, point) => (point.step >= latest.step ? point : latest));
  const heading = `${inert(key)}: ${typeof value === 'number' ? round(value) : value} at step ${step} (${count(points.length, 'point')})`;
  return points.length > 1 ? `${heading}\n${chart(points, Math.min(process.stdout.columns || 80, 120))}` : heading;
}

function csv(points: MetricPoint[]): string {
  // Number() keeps "-Infinity" from being taken for a formula.
  const rows = points.map(({ key, step, value, time }) => [key, step, Number(value), time]);
  return toCsv([['key', 'step', 'value', 'time'], ...rows]);
}
