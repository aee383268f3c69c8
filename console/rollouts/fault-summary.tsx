import { keepPreviousData, useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { Link, useSearchParams } from 'react-router';
import type { RunFaults } from '../../src/contract/api/run-faults.ts';
import type { RunDetail } from '../../src/contract/api/runs.ts';
import { api } from '../api.ts';
import { count, number, sentence } from '../ui/format.ts';
import { runTab } from '../ui/links.tsx';
import { Loaded } from '../ui/states.tsx';
import { type Column, Table } from '../ui/table.tsx';
import { useEpisodeFilter } from './filters.tsx';

const ROWS = 5;

type Row = RunFaults['most'][number];

/** Which tasks the listed faults fell on, how often, and why. */
export function FaultSummary({ run: { run_id: id, episodes } }: { run: RunDetail }): ReactNode {
  const { status, newest_first: _, ...filter } = useEpisodeFilter();
  const kept = Object.fromEntries(useSearchParams()[0]);
  const query = useQuery({
    queryKey: ['faults', id, filter, episodes.faulted],
    queryFn: () => api.runFaults(id, { ...filter, limit: ROWS }),
    placeholderData: keepPreviousData,
    enabled: status === 'faulted',
  });
  if (status !== 'faulted') return null;
  const columns: Column<Row>[] = [
    {
      title: 'Task',
      cell: ({ task_id: task, environment, seq }) => (
        <>
          <Link
            className="mono clip"
            title={task}
            to={runTab(id, 'rollouts', { ...kept, environment, task, episode: seq })}
          >
            {task}
          </Link>
          {environment && <small>{environment}</small>}
        </>
      ),
    },
    { title: 'Faults', kind: 'number', cell: ({ faults }) => number(faults) },
    {
      title: 'Why, the last time',
      kind: 'why',
      cell: ({ source, message, error }) => (
        <>
          {sentence(source)}: {message}
          {error && <div className="mono muted">{error}</div>}
        </>
      ),
    },
  ];
  const { environment, played_for, step_from, step_to } = kept;
  return (
    <Loaded query={query}>
      {({ faults, tasks, most }) =>
        faults > 0 && (
          <section className="stack tight" aria-label="Faults">
            <header className="spread">
              <h2>
                {count(faults, 'fault')} on {count(tasks, 'task')}
                {most.reduce((sum, row) => sum + row.faults, 0) < faults && (
                  <span className="muted">, the commonest below</span>
                )}
              </h2>
              <Link to={runTab(id, 'tasks', { environment, played_for, step_from, step_to, outcome: 'faulted' })}>
                Every task with a fault
              </Link>
            </header>
            <Table label="Faults by task" rows={most} columns={columns} keyOf={({ seq }) => seq} />
          </section>
        )
      }
    </Loaded>
  );
}
