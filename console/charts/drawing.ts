// How series look on a canvas. The colours read on both light and dark, as a canvas cannot follow the theme.
import uPlot from 'uplot';
import type { Bucket, SeriesId } from '../../src/contract/api/browsing.ts';
import { number } from '../ui/format.ts';
import { smooth } from './smoothing.ts';

export const LINE_COLOURS = ['#4b7bf5', '#e08a1e', '#1aa486', '#a463e8', '#2aa7d1', '#8a9a2b', '#d864a9', '#8b94a3'];
const GAP_COLOUR = '#e5484d';
/** Faults are drawn in a lane of their own, below the lowest reward. It is this share of the plot's height. */
const FAULT_LANE = 0.14;
const MARGIN = 0.06;
/** uPlot finds no ticks beyond it. */
const LARGEST_DRAWN = 1e30;

export type Range = [from: number | undefined, to: number | undefined];

export interface Line {
  label: string;
  colour: string;
  buckets: Bucket[];
}

export interface Drawing {
  kind: SeriesId['kind'];
  lines: Line[];
  smoothing: number;
  range: Range;
}

export const middleOf = ({ from, to }: Bucket) => (from + to) / 2;
const drawable = (value: number) => Math.max(-LARGEST_DRAWN, Math.min(value, LARGEST_DRAWN));

/** Each line is two series: faint as it was reported, and solid once smoothed. */
export function dataOf({ lines, smoothing }: Drawing): uPlot.AlignedData {
  return uPlot.join(
    lines.map(({ buckets }) => {
      const means = buckets.map(({ mean }) => mean && drawable(mean));
      return [buckets.map(middleOf), means, smooth(means, smoothing)];
    }),
  );
}

export function optionsOf(current: () => Drawing): Pick<uPlot.Options, 'series' | 'scales' | 'axes'> {
  const axis = { stroke: '#7d8696', font: '11px Inter, system-ui, sans-serif', ticks: { show: false }, gap: 6 };
  const series = current().lines.flatMap(({ colour }): uPlot.Series[] => [
    { stroke: `${colour}55`, width: 1, points: { show: false } },
    { stroke: colour, width: 2, points: { show: true, size: 5, fill: colour, filter: lonePoints } },
  ]);
  const compact = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 4 });
  const tick = (value: number) =>
    Math.abs(value) >= 1e4 && Math.abs(value) < 1e12 ? compact.format(value) : number(value);
  return {
    series: [{}, ...series],
    scales: { x: { time: false, range: () => xRange(current()) }, y: { range: () => yRange(current()) } },
    axes: [
      {
        ...axis,
        size: 26,
        space: 80,
        grid: { show: false },
        values: (_, steps) => steps.map((step) => (isStep(current(), step) ? step.toLocaleString('en') : '')),
      },
      {
        ...axis,
        size: 50,
        space: 36,
        grid: { stroke: '#8b94a326', width: 1 },
        values: (_, values) => values.map((value) => (isInFaultLane(current(), value) ? '' : tick(value))),
      },
    ],
  };
}

/** What a line of means would hide: a metric's spikes and NaNs, and the episodes that faulted. */
export function drawExtras(plot: uPlot, { kind, lines }: Drawing): void {
  const { ctx, bbox } = plot;
  const pixel = uPlot.pxRatio;
  ctx.save();
  ctx.beginPath();
  ctx.rect(bbox.left - 4 * pixel, bbox.top, bbox.width + 8 * pixel, bbox.height);
  ctx.clip();
  for (const { buckets, colour } of lines) {
    for (const bucket of buckets) {
      const { min, max, gaps, count } = bucket;
      const x = plot.valToPos(middleOf(bucket), 'x', true);
      if (kind === 'metric' && min !== null && max !== null && min < max) {
        const [top = 0, bottom = 0] = [max, min].map((value) => plot.valToPos(drawable(value), 'y', true));
        ctx.fillStyle = `${colour}66`;
        ctx.fillRect(x - pixel, top, 2 * pixel, bottom - top);
      }
      if (gaps === 0) continue;
      const lane = (0.3 + (0.7 * gaps) / (gaps + count)) * FAULT_LANE * bbox.height;
      const height = kind === 'metric' ? bbox.height : lane;
      const width = (kind === 'metric' ? 2 : 4) * pixel;
      ctx.fillStyle = kind === 'metric' ? `${GAP_COLOUR}99` : GAP_COLOUR;
      ctx.fillRect(x - width / 2, bbox.top + bbox.height - height, width, height);
    }
  }
  ctx.restore();
}

/** A point with no neighbour has no line to show it. */
function lonePoints({ data }: uPlot, series: number): number[] {
  const present = [...(data[series] ?? [])].flatMap((value, index) => (value === undefined ? [] : [{ value, index }]));
  const isKnown = (at: number) => typeof present[at]?.value === 'number';
  return present.filter((_, at) => isKnown(at) && !isKnown(at - 1) && !isKnown(at + 1)).map(({ index }) => index);
}

function xRange({ lines, range: [from, to] }: Drawing): uPlot.Range.MinMax {
  const steps = lines.flatMap(({ buckets }) => buckets.map(middleOf));
  const [low, high] = [from ?? Math.min(...steps), to ?? Math.max(...steps)];
  if (!Number.isFinite(low + high)) return [0, 1];
  return low < high ? [low, high] : [low - 1, low + 1];
}

/** Where steps are whole, so are the axis's labels. */
function isStep({ lines }: Drawing, step: number): boolean {
  return Number.isInteger(step) || lines.some(({ buckets }) => buckets.some(({ from }) => !Number.isInteger(from)));
}

function isInFaultLane(drawing: Drawing, value: number): boolean {
  const { low, size, hasLane } = extentOf(drawing);
  return hasLane && value < low - size * MARGIN;
}

function yRange(drawing: Drawing): uPlot.Range.MinMax {
  const { low, high, size, hasLane } = extentOf(drawing);
  return [low - size * (hasLane ? 2 * FAULT_LANE : MARGIN), high + size * MARGIN];
}

function extentOf({ kind, lines }: Drawing) {
  const buckets = lines.flatMap((line) => line.buckets);
  const values = buckets
    .flatMap(({ min, max, mean }) => (kind === 'metric' ? [min, max] : [mean]))
    .flatMap((value) => (value === null ? [] : drawable(value)));
  const [low, high] = values.length > 0 ? [Math.min(...values), Math.max(...values)] : [0, 1];
  const size = high - low > Math.abs(high) * 1e-9 ? high - low : Math.abs(high) || 1;
  return { low, high, size, hasLane: kind === 'reward' && buckets.some(({ gaps }) => gaps > 0) };
}
