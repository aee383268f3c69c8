import { writeFile } from 'node:fs/promises';
import type { ApiClient } from '../../client/api-client.ts';
import type { EpisodeQuery, MetricPoint, Run } from '../../contract/api/runs.ts';
import { stringifyJson } from '../../contract/json.ts';
import { chart } from '../output/chart.ts';
import { count, inert, round } from '../output/layout.ts';
import type { Outcome } from '../output/outcome.ts';
import { episodeText } from '../output/runs.ts';

export async function metrics(
  client: ApiClient,
  { run_id }: Run,
  flags: { key?: string; hardware?: boolean; csv?: boolean; output?: string },
): Promise<Outcome> {
  const all = await readPages((after, limit) => client.metrics(run_id, { after, limit, key: flags.key }), 10_000);
  const points = all.filter(({ key }) => flags.key || key.startsWith('hardware:') === Boolean(flags.hardware));
  if (flags.output) {
    await writeFile(flags.output, `${csv(points)}\n`);
    return {
      json: { file: flags.output, points: points.length },
      text: `Wrote ${count(points.length, 'point')} of ${run_id} to ${flags.output}.`,
    };
  }
  if (flags.csv) return { json: points, text: csv(points) };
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

export async function samples(
  client: ApiClient,
  run: Run,
  flags: Pick<EpisodeQuery, 'status' | 'limit'> & { reported?: boolean },
): Promise<Outcome> {
  const most = flags.limit || Number.POSITIVE_INFINITY;
  if (flags.reported || !run.environment) {
    const reported = await readPages((after, limit) => client.samples(run.run_id, { after, limit }), 200, most);
    const lines = reported.map(({ seq, step, sample }) =>
      inert(`#${seq}${step === null ? '' : `  step ${step}`}  ${stringifyJson(sample)}`),
    );
    return { json: reported, text: lines.join('\n') || `${run.run_id} reported no samples.` };
  }
  const episodes = await readPages(
    (after, limit) => client.episodes(run.run_id, { after, limit, status: flags.status }),
    200,
    most,
  );
  return { json: episodes, text: episodes.map(episodeText).join('\n') || `${run.run_id} has no such episodes.` };
}

async function readPages<Row extends { seq: number }>(
  read: (after: number, limit: number) => Promise<Row[]>,
  pageSize: number,
  most = Number.POSITIVE_INFINITY,
): Promise<Row[]> {
  const rows: Row[] = [];
  while (rows.length < most) {
    const page = await read(rows.at(-1)?.seq ?? 0, Math.min(pageSize, most - rows.length));
    rows.push(...page);
    if (page.length < pageSize) break;
  }
  return rows;
}

function curve(key: string, points: MetricPoint[]): string {
  const { step, value } = points.reduce((latest, point) => (point.step >= latest.step ? point : latest));
  const heading = `${inert(key)}: ${typeof value === 'number' ? round(value) : value} at step ${step} (${count(points.length, 'point')})`;
  return points.length > 1 ? `${heading}\n${chart(points, Math.min(process.stdout.columns || 80, 120))}` : heading;
}

function csv(points: MetricPoint[]): string {
  const cell = (key: string) => {
    // A spreadsheet would run a name that starts like a formula.
    const text = key.replace(/^[=+\-@\t\r]/, "'$&");
    return /[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
  };
  return [
    'key,step,value,time',
    ...points.map(({ key, step, value, time }) => `${cell(key)},${step},${value},${time}`),
  ].join('\n');
}
