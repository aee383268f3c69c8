import { useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { Link } from 'react-router';
import type { Comparison } from '../../src/contract/api/evaluations.ts';
import { verdictOf } from '../../src/contract/report-wording.ts';
import { api } from '../api.ts';
import { runOf } from '../runs/run-query.ts';
import { useAddress } from '../ui/address.ts';
import { count, score, signed, span } from '../ui/format.ts';
import { Card, PageTitle } from '../ui/layout.tsx';
import { RunLink } from '../ui/links.tsx';
import { Empty, Loaded } from '../ui/states.tsx';
import { ChangedTasks } from './changed-tasks.tsx';
import { Curves } from './curves.tsx';
import { HeldOutBadge, IntervalBar } from './measures.tsx';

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

function Compared({ a, b }: { a: string; b: string }): ReactNode {
  const query = useQuery({ queryKey: ['comparison', a, b], queryFn: () => api.compare(a, b) });
  const runs = [useQuery(runOf(a)).data, useQuery(runOf(b)).data];
  const trainings = runs.flatMap((run) => run?.lineage.input_run_id ?? []);
  const ends = runs.flatMap((run) => run?.report?.reward_range ?? [0, 1]);
  const scale: [number, number] = [Math.min(...ends), Math.max(...ends)];
  return (
    <Loaded query={query}>
      {(comparison) => (
        <>
          <div className="columns three even">
            <Side title={`A: ${runs[0]?.experiment ?? ''}`} side={comparison.a} scale={scale} />
            <Side title={`B: ${runs[1]?.experiment ?? ''}`} side={comparison.b} scale={scale} />
            <Difference comparison={comparison} />
          </div>
          {comparison.warnings.map((warning) => (
            <div key={warning} className="notice warn">
              <p>{warning}</p>
            </div>
          ))}
          <ChangedTasks comparison={comparison} />
          {trainings.length > 0 && (
            <>
              <h2>The training behind them</h2>
              <Curves runIds={trainings} />
            </>
          )}
        </>
      )}
    </Loaded>
  );
}

function Side({ title, side, scale }: { title: string; side: Comparison['a']; scale: [number, number] }): ReactNode {
  return (
    <Card title={title} aside={<HeldOutBadge status={side.held_out} />}>
      <p className="figure">
        <b>{score(side.score)}</b>
        <span className="muted">{span(side.interval)}</span>
      </p>
      <IntervalBar value={side.score} interval={side.interval} scale={scale} />
      <RunLink id={side.run_id} />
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
