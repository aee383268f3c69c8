import { useQueries } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { Link } from 'react-router';
import type { SeriesId } from '../../src/contract/api/browsing.ts';
import type { RunDetail } from '../../src/contract/api/runs.ts';
import { ChartControls } from '../charts/controls.tsx';
import { axisOf, isHardware, seriesOf, titleOf } from '../charts/series.ts';
import { SeriesChart, type Source } from '../charts/series-chart.tsx';
import { ClosedRuns, idsIn, useRuns } from '../runs/several-runs.tsx';
import { useAddress } from '../ui/address.ts';
import { SelectField } from '../ui/fields.tsx';
import { PageTitle } from '../ui/layout.tsx';
import { Empty, Loading, Problem } from '../ui/states.tsx';

const keyOf = ({ kind, name }: SeriesId) => `${kind}:${name}`;
const nameOf = ({ experiment, run_id }: RunDetail) => `${experiment} (${run_id})`;
const PREFERRED = ['reward:episode', 'reward:step'];

interface CurvesProps {
  runIds: string[];
  /** Evaluations of those runs, which tell whom to ask for one that is closed. */
  evaluations?: RunDetail[];
  labelOf?(run: RunDetail): string;
  /** The series to show by default, if any run has it. */
  first?: SeriesId;
}

export function CurvesPage(): ReactNode {
  const { text } = useAddress();
  const evaluations = useRuns(idsIn(text('evaluations'))).runs;
  return (
    <>
      <PageTitle title="Training curves" />
      <Curves runIds={idsIn(text('runs'))} evaluations={evaluations} />
    </>
  );
}

/** One series of several runs, overlaid. */
export function Curves({ runIds, evaluations, labelOf = nameOf, first }: CurvesProps): ReactNode {
  const wanted = useAddress().text('series');
  const { runs, closed, isPending, error } = useRuns(runIds);
  const seriesQueries = useQueries({ queries: runs.map(seriesOf) });
  if (isPending || seriesQueries.some((query) => query.isPending)) return <Loading />;

  const sources = new Map<string, Source[]>();
  const titles = new Map<string, string>();
  for (const [index, run] of runs.entries()) {
    for (const series of seriesQueries[index]?.data?.filter((one) => !isHardware(one)) ?? []) {
      sources.set(keyOf(series), [
        ...(sources.get(keyOf(series)) ?? []),
        { runId: run.run_id, label: labelOf(run), series },
      ]);
      titles.set(keyOf(series), titleOf(series));
    }
  }
  // Unless `first` names one, the default is a reward, and the one that the most runs have.
  const weight = (key: string) =>
    first && key === keyOf(first)
      ? Number.MAX_SAFE_INTEGER
      : PREFERRED.includes(key)
        ? 2 * (sources.get(key)?.length ?? 0) + PREFERRED.indexOf(key)
        : 0;
  const options = [...titles].sort(([a], [b]) => weight(b) - weight(a));
  const chosen = sources.get(wanted ?? '') ?? sources.get(options[0]?.[0] ?? '') ?? [];
  const series = chosen[0]?.series;
  return (
    <>
      <Problem error={error ?? seriesQueries.find((query) => query.error)?.error} />
      <ClosedRuns ids={closed} evaluations={evaluations} />
      {series ? (
        <>
          <ChartControls axis={axisOf(series)}>
            <SelectField name="series" label="Series" options={options} />
          </ChartControls>
          <SeriesChart
            key={keyOf(series)}
            title={titleOf(series)}
            axis={axisOf(series)}
            sources={chosen}
            isLarge
            hint={chosen.length < runs.length ? `${chosen.length} of the ${runs.length} runs have it.` : undefined}
          />
        </>
      ) : runs.length > 0 ? (
        <Empty title="No curves to overlay">These runs have no rewards or metrics so far.</Empty>
      ) : (
        closed.length === 0 &&
        !error && (
          <Empty title="No curves to overlay">
            Tick some training runs in the <Link to="/runs">list of runs</Link>.
          </Empty>
        )
      )}
    </>
  );
}
