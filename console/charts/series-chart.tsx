import { keepPreviousData, useQuery } from '@tanstack/react-query';
import { type ReactNode, useMemo, useRef, useState } from 'react';
import type { Bucket, SeriesId, SeriesSummary } from '../../src/contract/api/browsing.ts';
import { api } from '../api.ts';
import { count, number, score } from '../ui/format.ts';
import { Loaded } from '../ui/states.tsx';
import { useIsNearView } from '../ui/use-is-near-view.ts';
import { type Axis, useSmoothing, useZoom } from './controls.tsx';
import { type Drawing, LINE_COLOURS, type Line, middleOf, type Range } from './drawing.ts';
import { Plot } from './plot.tsx';

const POINTS = 300;
/** Single rewards are mostly 0 or 1, so a long run of them is shown as means. */
const FEWEST_EPISODE_POINTS = 30;
const EPISODES_PER_POINT = 32;

export interface Source {
  runId: string;
  label: string;
  series: SeriesSummary;
}

interface ChartProps {
  title: string;
  axis: Axis;
  sources: Source[];
  isLarge?: boolean;
  hint?: string;
  onPick?(bucket: Bucket): void;
}

export function SeriesChart({ title, axis, sources, isLarge, hint, onPick }: ChartProps): ReactNode {
  const figure = useRef<HTMLElement>(null);
  const [[from, to], zoom] = useZoom(axis);
  const smoothing = useSmoothing();
  const [hovered, setHovered] = useState<number>();
  // Components and groups are means over episodes, and are drawn as the reward is.
  const kind = (sources[0]?.series.kind ?? 'metric') === 'metric' ? 'metric' : 'reward';
  // A source holds its series' length, so this is read again exactly when there is more.
  const query = useQuery({
    queryKey: ['lines', sources, from, to],
    queryFn: () => Promise.all(sources.map((source, index) => readLine(source, index, axis, [from, to]))),
    placeholderData: keepPreviousData,
    // A trainer may report hundreds of metrics, and only those in view are read.
    enabled: useIsNearView(figure),
  });
  const lines = query.data;
  const drawing = useMemo<Drawing>(
    () => ({ kind, lines: lines ?? [], smoothing, range: [from, to] }),
    [kind, lines, smoothing, from, to],
  );
  const gaps = sources.reduce((sum, { series }) => sum + series.gaps, 0);
  const gapNote = gaps > 0 ? gapsText(kind, gaps) : '';
  const summary = drawing.lines.map(
    ({ label, buckets }) => `${label} goes from ${number(buckets[0]?.mean)} to ${number(buckets.at(-1)?.mean)}.`,
  );
  const pick = (step: number) => {
    const bucket = nearest(lines?.[0]?.buckets ?? [], step);
    if (bucket) onPick?.(bucket);
  };

  return (
    <figure ref={figure} className={isLarge ? 'card chart large' : 'card chart'}>
      <figcaption className="spread">
        <h2>{title}</h2>
        <span className="row small">
          {hint && <span className="muted wide">{hint}</span>}
          {gapNote && <span className="gap-key">{gapNote}</span>}
        </span>
      </figcaption>
      <Loaded query={query}>
        {(loaded) => (
          <>
            <Plot
              key={loaded.map(({ label }) => label).join()}
              label={`${title}, by ${axis}. ${summary.join(' ')} ${gapNote}`}
              drawing={drawing}
              onHover={setHovered}
              onZoom={zoom}
              onPick={onPick && pick}
            />
            <div className="row small readout">
              {loaded.map((line) => (
                <Reading
                  key={line.label}
                  line={line}
                  kind={kind}
                  axis={axis}
                  at={hovered}
                  isNamed={loaded.length > 1}
                />
              ))}
            </div>
          </>
        )}
      </Loaded>
    </figure>
  );
}

/** The value under the pointer, or else the latest. */
function Reading({
  line,
  kind,
  axis,
  at,
  isNamed,
}: {
  line: Line;
  kind: SeriesId['kind'];
  axis: Axis;
  at?: number;
  isNamed: boolean;
}): ReactNode {
  const bucket = at === undefined ? line.buckets.at(-1) : nearest(line.buckets, at);
  if (!bucket) return <span className="muted">{line.label}: nothing in this range</span>;
  const { from, to, mean, min, max, gaps } = bucket;
  const notes = [
    from === to ? `at ${axis} ${number(from)}` : `over ${axis}s ${number(from)}–${number(to)}`,
    kind === 'reward' ? `${number(bucket.count)} scored` : min !== max && `${number(min)} to ${number(max)}`,
    gaps > 0 && gapsText(kind, gaps),
  ];
  return (
    <span>
      <i className="swatch" style={{ background: line.colour }} />
      {isNamed && `${line.label} `}
      <b>{kind === 'reward' ? score(mean) : number(mean)}</b>{' '}
      <span className="muted">{notes.filter(Boolean).join(' · ')}</span>
    </span>
  );
}

async function readLine({ runId, label, series }: Source, index: number, axis: Axis, [from, to]: Range): Promise<Line> {
  const episodes = (to ?? series.to) - (from ?? series.from);
  const wanted =
    axis === 'episode' ? Math.max(FEWEST_EPISODE_POINTS, Math.ceil(episodes / EPISODES_PER_POINT)) : POINTS;
  const query = { kind: series.kind, name: series.name, from, to, points: Math.min(wanted, POINTS) };
  return {
    label,
    colour: LINE_COLOURS[index % LINE_COLOURS.length] as string,
    buckets: await api.buckets(runId, query),
  };
}

function gapsText(kind: SeriesId['kind'], gaps: number): string {
  return kind === 'reward' ? `${count(gaps, 'fault')}, not in the mean` : `${number(gaps)} NaN or infinite`;
}

function nearest(buckets: Bucket[], step: number): Bucket | undefined {
  return buckets.toSorted((a, b) => Math.abs(middleOf(a) - step) - Math.abs(middleOf(b) - step))[0];
}
