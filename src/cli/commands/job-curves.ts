// Reads the curves of what the platform scored, for `tp job rewards` and `tp job metrics`.
import type { ApiClient } from '../../client/api-client.ts';
import type { Bucket, SeriesSummary } from '../../contract/api/browsing.ts';
import type { Run } from '../../contract/api/runs.ts';
import { breakdownsToShow, parseRewardSeriesName, rewardsToShow } from '../../contract/reward-series.ts';
import { type Curve, curveTable, curveText } from '../output/curves.ts';

const POINTS = 300;
const SPARKLINE_POINTS = 24;
/** The most that the server answers with. */
const MOST_POINTS = 2000;
/** Single rewards are mostly 0 or 1, and show no trend. */
const EPISODES_PER_POINT = 8;
const LISTED = 40;

/** The rewards first, then the components, and then the groups. */
export async function scoredSeries(client: ApiClient, { run_id }: Run): Promise<SeriesSummary[]> {
  const all = await client.series(run_id, { breakdowns: true });
  return [...rewardsToShow(all).flatMap(({ whole, parts }) => [whole, ...parts]), ...breakdownsToShow(all)];
}

export async function readCurves(client: ApiClient, run: Run, all: SeriesSummary[], most = POINTS): Promise<Curve[]> {
  const curves: Curve[] = [];
  for (const series of all) {
    const { kind, name, count, gaps } = series;
    const points = isByEpisode(series) ? Math.min(most, Math.ceil((count + gaps) / EPISODES_PER_POINT) || 1) : most;
    curves.push({ series, buckets: await client.buckets(run.run_id, { kind, name, points }) });
  }
  return curves;
}

/** A bucket for each step, however many there are. A curve by episode has no steps, and comes as it is drawn. */
export async function readEveryStep(client: ApiClient, run: Run, series: SeriesSummary): Promise<Bucket[]> {
  if (isByEpisode(series)) return (await readCurves(client, run, [series])).flatMap(({ buckets }) => buckets);
  const { kind, name } = series;
  const read = async (from: number, to: number): Promise<Bucket[]> => {
    const buckets = await client.buckets(run.run_id, { kind, name, from, to, points: MOST_POINTS });
    if (from === to || buckets.every((bucket) => bucket.from === bucket.to)) return buckets;
    const middle = Math.floor(from / 2 + to / 2);
    return [...(await read(from, middle)), ...(await read(middle + 1, to))];
  };
  return read(series.from, series.to);
}

/** A chart of each reward, and a line for each component and group. `howToDraw` tells how to get charts of those. */
export async function overviewOf(
  client: ApiClient,
  run: Run,
  all: SeriesSummary[],
  { titleOf, howToDraw }: { titleOf(series: SeriesSummary): string; howToDraw: string },
): Promise<string[]> {
  const ofKind = (wanted: SeriesSummary['kind']) => all.filter(({ kind }) => kind === wanted);
  const texts = (await readCurves(client, run, ofKind('reward'))).map((curve) =>
    curveText(curve, titleOf(curve.series)),
  );
  const families = [ofKind('component'), ofKind('group')].filter(({ length }) => length > 0);
  for (const family of families) {
    const curves = await readCurves(client, run, family.slice(0, LISTED), SPARKLINE_POINTS);
    texts.push(curveTable(curves, titleOf) + (family.length > LISTED ? `\nand ${family.length - LISTED} more` : ''));
  }
  return families.length > 0 ? [...texts, howToDraw] : texts;
}

function isByEpisode({ name }: SeriesSummary): boolean {
  return parseRewardSeriesName(name).by === 'episode';
}
