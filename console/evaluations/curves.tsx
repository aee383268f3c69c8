import { useQueries } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { Link } from 'react-router';
import type { SeriesId } from '../../src/contract/api/browsing.ts';
import { ChartControls } from '../charts/controls.tsx';
import { axisOf, isHardware, seriesOf, titleOf } from '../charts/series.ts';
import { SeriesChart, type Source } from '../charts/series-chart.tsx';
import { runOf } from '../runs/run-query.ts';
import { useAddress } from '../ui/address.ts';
import { SelectField } from '../ui/fields.tsx';
import { PageTitle } from '../ui/layout.tsx';
import { Empty, Loading, Problem } from '../ui/states.tsx';

const keyOf = ({ kind, name }: SeriesId) => `${kind}:${name}`;
const PREFERRED = ['reward:episode', 'reward:step'];

export function CurvesPage(): ReactNode {
  return (
    <>
      <PageTitle title="Training curves" />
      <Curves runIds={useAddress().text('runs')?.split(',') ?? []} />
    </>
  );
}

/** One series of several runs, overlaid. */
export function Curves({ runIds }: { runIds: string[] }): ReactNode {
  const wanted = useAddress().text('series');
  const runQueries = useQueries({ queries: [...new Set(runIds)].map(runOf) });
  const runs = runQueries.flatMap(({ data }) => data ?? []);
  const seriesQueries = useQueries({ queries: runs.map(seriesOf) });
  const queries = [...runQueries, ...seriesQueries];
  if (queries.some(({ isPending }) => isPending)) return <Loading />;

  const sources = new Map<string, Source[]>();
  const titles = new Map<string, string>();
  for (const [index, { run_id: runId, experiment }] of runs.entries()) {
    for (const series of seriesQueries[index]?.data?.filter((one) => !isHardware(one)) ?? []) {
      sources.set(keyOf(series), [
        ...(sources.get(keyOf(series)) ?? []),
        { runId, label: `${experiment} (${runId})`, series },
      ]);
      titles.set(keyOf(series), titleOf(series));
    }
  }
  // The first is the default: a reward, and the one that the most runs have.
  const weight = (key: string) =>
    PREFERRED.includes(key) ? 2 * (sources.get(key)?.length ?? 0) + PREFERRED.indexOf(key) : 0;
  const options = [...titles].sort(([a], [b]) => weight(b) - weight(a));
  const chosen = sources.get(wanted ?? '') ?? sources.get(options[0]?.[0] ?? '') ?? [];
  const series = chosen[0]?.series;
  return (
    <>
      <Problem error={queries.find(({ error }) => error)?.error} />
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
      ) : (
        <Empty title="No curves to overlay">
          Tick some training runs in the <Link to="/runs">list of runs</Link>.
        </Empty>
      )}
    </>
  );
}
