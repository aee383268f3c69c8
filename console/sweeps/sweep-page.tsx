import { useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { useParams } from 'react-router';
import type { SeriesId } from '../../src/contract/api/browsing.ts';
import type { Run } from '../../src/contract/api/runs.ts';
import { isFinal } from '../../src/contract/run-state.ts';
import { standingsOf, WHOLE_SWEEP } from '../../src/contract/sweep-standings.ts';
import { ACCESS_MS, api, LIVE_MS } from '../api.ts';
import { LINE_COLOURS } from '../charts/drawing.ts';
import { Curves } from '../evaluations/curves.tsx';
import { Ticks, usePicking } from '../runs/picking.tsx';
import { useAccount } from '../shell/account.ts';
import { count } from '../ui/format.ts';
import { Facts, PageTitle, When } from '../ui/layout.tsx';
import { EnvironmentLinks } from '../ui/links.tsx';
import { Command, Empty, Loaded } from '../ui/states.tsx';
import { CsvButton, Table } from '../ui/table.tsx';
import { columnsFor, csvRow, settingsOf } from './sweep-table.tsx';

const RANKED_BY: Record<'reward' | 'loss', SeriesId> = {
  reward: { kind: 'reward', name: 'validation' },
  loss: { kind: 'metric', name: 'validation/loss' },
};

export function SweepPage(): ReactNode {
  const { id = '' } = useParams();
  const query = useQuery({
    queryKey: ['sweep', id],
    queryFn: () => api.runs({ sweep: id, limit: WHOLE_SWEEP }),
    refetchInterval: ({ state }) => (state.data?.some((run) => !isFinal(run.state)) ? 2 * LIVE_MS : 2 * ACCESS_MS),
  });
  return <Loaded query={query}>{(runs) => <Sweep id={id} newestFirst={runs} />}</Loaded>;
}

function Sweep({ id, newestFirst }: { id: string; newestFirst: Run[] }): ReactNode {
  const { picked, column } = usePicking();
  const reader = useAccount();
  const { runs, doubts, evaluation } = standingsOf(newestFirst);
  const oldest = newestFirst.at(-1);
  if (!oldest) return <Empty title="No training run of this sweep is shared with you" />;
  const seesAll = reader.role === 'admin' || [reader.name, ...reader.groups].includes(oldest.user);
  const warnings = seesAll ? doubts : ['only the runs that are shared with you are listed and ranked.', ...doubts];
  const metric = runs.find(({ validation }) => validation)?.validation?.metric;
  // More lines than colours could not be told apart.
  const drawn = picked.length > 0 ? picked : runs.slice(0, LINE_COLOURS.length).map(({ run_id }) => run_id);
  return (
    <>
      <PageTitle title={`Sweep of ${oldest.experiment}`}>
        <Ticks picked={picked} listed={runs} />
        <CsvButton file={`${id}.csv`} rows={runs.map(csvRow)} />
      </PageTitle>
      <Facts
        inline
        of={{
          Sweep: <span className="mono">{id}</span>,
          'Trained on': oldest.environments.length > 0 && <EnvironmentLinks of={oldest.environments} />,
          Owner: oldest.user,
          Submitted: <When time={oldest.created_at} />,
          Ended: `${runs.filter(({ state }) => isFinal(state)).length} of ${count(runs.length, 'run')}`,
        }}
      />
      {warnings.map((warning) => (
        <div key={warning} className="notice warn" role="note">
          <p>{warning.replace(/^./, (first) => first.toUpperCase())}</p>
        </div>
      ))}
      <Table
        label="Runs of the sweep"
        rows={runs}
        columns={[column, ...columnsFor(runs)]}
        keyOf={({ run_id }) => run_id}
      />
      {evaluation && (
        <p className="row">
          To evaluate the best: <Command>{evaluation}</Command>
        </p>
      )}
      <h2 className="section">Curves</h2>
      {drawn.length < runs.length && picked.length === 0 && (
        <p className="muted">These are the first {drawn.length} runs of the table. Tick runs to choose others.</p>
      )}
      <Curves
        runIds={drawn}
        labelOf={(run) => `${settingsOf(run).join(' ')} (${run.run_id})`}
        first={metric && RANKED_BY[metric]}
      />
    </>
  );
}
