import { useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { Link } from 'react-router';
import type { Comparison } from '../../src/contract/api/evaluations.ts';
import type { RunDetail } from '../../src/contract/api/runs.ts';
import { TrainplaneError } from '../../src/contract/errors.ts';
import { verdictOf } from '../../src/contract/report-wording.ts';
import { ACCESS_MS, api } from '../api.ts';
import { ClosedRuns, useRuns } from '../runs/several-runs.tsx';
import { useAddress } from '../ui/address.ts';
import { count, signed, span } from '../ui/format.ts';
import { Card, Facts, PageTitle } from '../ui/layout.tsx';
import { RunLink } from '../ui/links.tsx';
import { Empty, Loaded, Loading, Problem } from '../ui/states.tsx';
import { ChangedTasks } from './changed-tasks.tsx';
import { Curves } from './curves.tsx';
import { cutOffOf, HeldOutBadge, IntervalBar, ScoreFigure } from './measures.tsx';

export function ComparePage(): ReactNode {
  const address = useAddress();
  const [a, b] = [address.text('a'), address.text('b')];
  return (
    <>
      <PageTitle title="Comparison">
        <button type="button" onClick={() => address.change({ a: b, b: a, task: undefined })}>
          Swap A and B
        </button>
      </PageTitle>
      {a && b ? (
        <Compared a={a} b={b} />
      ) : (
        <Empty title="Nothing to compare">
          Tick two evaluations on a <Link to="/evaluations">leaderboard</Link>.
        </Empty>
      )}
    </>
  );
}

/** Each side's report is shown even if the comparison is refused, as it is to one who may not read the eval tasks. */
function Compared({ a, b }: { a: string; b: string }): ReactNode {
  const { runs, closed, isPending, error } = useRuns([a, b]);
  const canCompare = !isPending && closed.length === 0;
  const query = useQuery({
    queryKey: ['comparison', a, b],
    queryFn: () => api.compare(a, b),
    enabled: canCompare,
    refetchInterval: 6 * ACCESS_MS,
  });
  if (isPending) return <Loading />;
  const isRefused = query.error instanceof TrainplaneError && query.error.isRefusal;
  const trainings = runs.flatMap((run) => run.lineage.input_run_id ?? []);
  const ends = runs.flatMap((run) => run.report?.reward_range ?? []);
  const scale: [number, number] = [Math.min(...ends), Math.max(...ends)];
  return (
    <>
      <Problem error={query.error ? null : error} />
      <ClosedRuns ids={closed} />
      <div className="columns three even">
        {Object.entries({ A: a, B: b }).map(([name, id]) => (
          <Side key={name} name={name} run={runs.find(({ run_id }) => run_id === id)} scale={scale} />
        ))}
        {canCompare && !isRefused && query.data && <Difference comparison={query.data} />}
      </div>
      {canCompare && (
        <Loaded query={query}>
          {(comparison) => (
            <>
              {comparison.warnings.map((warning) => (
                <div key={warning} className="notice warn">
                  <p>{warning}</p>
                </div>
              ))}
              <ChangedTasks comparison={comparison} />
            </>
          )}
        </Loaded>
      )}
      {trainings.length > 0 && (
        <>
          <h2>The training behind them</h2>
          <Curves runIds={trainings} evaluations={runs} />
        </>
      )}
    </>
  );
}

function Side({ name, run, scale }: { name: string; run?: RunDetail; scale: [number, number] }): ReactNode {
  if (!run?.report) return null;
  const { run_id, experiment, report } = run;
  const { input_run_id: input, step } = run.lineage;
  return (
    <Card
      title={`${name}: ${experiment}${step === undefined ? '' : `, step ${step}`}`}
      aside={<HeldOutBadge status={report.held_out} />}
    >
      <ScoreFigure report={report} scale={scale} />
      <Facts
        of={{
          Evaluation: <RunLink id={run_id} />,
          'Checkpoint of': input && <RunLink id={input} />,
          'Cut off': cutOffOf(run_id, report),
        }}
      />
    </Card>
  );
}

function Difference({ comparison }: { comparison: Comparison }): ReactNode {
  const { difference, interval, tasks } = comparison;
  const reach = 1.1 * Math.max(...interval.map(Math.abs));
  return (
    <Card title={verdictOf(comparison)}>
      <p className="figure">
        <b>{signed(difference)}</b>
        <span className="muted">{span(interval)}</span>
      </p>
      <IntervalBar value={difference} interval={interval} scale={[-reach, reach]} zero />
      <p className="muted small">B less A with its 95% interval, paired over {count(tasks, 'task')}</p>
    </Card>
  );
}
