import { keepPreviousData, useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { Link } from 'react-router';
import type { RunTask, RunTaskQuery } from '../../src/contract/api/run-tasks.ts';
import type { RunDetail } from '../../src/contract/api/runs.ts';
import { isFinal } from '../../src/contract/run-state.ts';
import { ACCESS_MS, api } from '../api.ts';
import { useAddress } from '../ui/address.ts';
import { SelectField, TextField } from '../ui/fields.tsx';
import { NOTHING, number, score } from '../ui/format.ts';
import { Badge, type Tone } from '../ui/layout.tsx';
import { runTab } from '../ui/links.tsx';
import { Empty, Loaded } from '../ui/states.tsx';
import { type Column, CsvButton, CursorPager, Table } from '../ui/table.tsx';
import { EnvironmentField } from './filters.tsx';
import { NoRollouts } from './rollouts-tab.tsx';

const PAGE = 100;
const RESETS = ['after'];
const OUTCOMES = { solved: 'Solved', unsolved: 'Unsolved', mixed: 'Mixed', faulted: 'With a fault' };
const TONES: Record<NonNullable<RunTask['outcome']>, Tone> = { solved: 'good', mixed: 'warn', unsolved: 'plain' };

export function TasksTab({ run }: { run: RunDetail }): ReactNode {
  return run.episodes.scored + run.episodes.faulted === 0 ? (
    <NoRollouts run={run} title="No tasks played" />
  ) : (
    <Tasks run={run} />
  );
}

function Tasks({ run }: { run: RunDetail }): ReactNode {
  const { run_id: id, state, operation, lineage } = run;
  const { text, whole } = useAddress();
  const outcome = Object.keys(OUTCOMES).find((one) => one === text('outcome'));
  const filter: Partial<RunTaskQuery> = {
    ...(outcome && { [outcome]: true }),
    environment: text('environment'),
    validation: text('played_for') === 'validation',
    min_step: whole('step_from'),
    max_step: whole('step_to'),
    min_scored: whole('min_scored'),
    after: whole('after'),
  };
  const query = useQuery({
    queryKey: ['run tasks', id, filter, state],
    queryFn: () => api.runTasks(id, { ...filter, limit: PAGE + 1 }),
    placeholderData: keepPreviousData,
    // A filter may walk through all of the run's episodes, so this is read less often than the rest.
    refetchInterval: !isFinal(state) && ACCESS_MS,
  });
  const tasks = query.data?.slice(0, PAGE) ?? [];
  const isTraining = operation === 'train';
  return (
    <>
      <search className="toolbar">
        <EnvironmentField run={run} resets={RESETS} />
        <SelectField name="outcome" label="Outcome" any="Any" options={Object.entries(OUTCOMES)} resets={RESETS} />
        {isTraining && (
          <>
            <TextField name="step_from" label="From step" type="number" isWhole resets={RESETS} />
            <TextField name="step_to" label="To step" type="number" isWhole resets={RESETS} />
          </>
        )}
        <TextField name="min_scored" label="Min scored" type="number" isWhole resets={RESETS} />
        {isTraining && (
          <SelectField
            name="played_for"
            label="Played for"
            options={[
              ['training', 'Training'],
              ['validation', 'Validation'],
            ]}
            resets={RESETS}
          />
        )}
        <CsvButton file={`${id}-tasks.csv`} rows={tasks.map(({ seq: _, ...task }) => task)} />
      </search>
      <Loaded query={query}>
        {(read) => (
          <>
            {tasks.length === 0 ? (
              <Empty title={filter.after ? 'No more tasks' : 'No task matches'}>
                <Link to={runTab(id, 'tasks')}>Clear the filters</Link>
              </Empty>
            ) : (
              <Table label="Tasks" rows={tasks} columns={columnsOf(run, filter)} keyOf={({ seq }) => seq} />
            )}
            <CursorPager name="after" labels={['First', 'Next']} next={read[PAGE] && tasks.at(-1)?.seq} />
            <p className="muted small">
              Faults are in no mean. A task is mixed if its rewards differ, and solved if they are all full marks.
              {isTraining &&
                lineage.resumed_from.length > 0 &&
                ' The episodes of the runs that this one resumes are not counted.'}{' '}
              <code>tp job tasks {id}</code> lists every page.
            </p>
          </>
        )}
      </Loaded>
    </>
  );
}

function columnsOf({ run_id, environments, operation }: RunDetail, filter: Partial<RunTaskQuery>): Column<RunTask>[] {
  const isMix = environments.length > 1;
  const rollouts = ({ task_id, environment }: RunTask, outcome?: string) =>
    runTab(run_id, 'rollouts', {
      environment: isMix ? environment : undefined,
      task: task_id,
      outcome,
      played_for: operation === 'train' ? (filter.validation ? 'validation' : 'training') : undefined,
      step_from: filter.min_step,
      step_to: filter.max_step,
    });
  return [
    {
      title: 'Task',
      kind: 'task',
      cell: (task) => (
        <>
          <Link className="mono" to={rollouts(task)}>
            {task.task_id}
          </Link>
          {isMix && <small className="reason">{task.environment}</small>}
        </>
      ),
    },
    { title: 'Attempts', kind: 'number', cell: ({ attempts }) => number(attempts) },
    { title: 'Mean', kind: 'number', cell: ({ mean }) => score(mean, 2) },
    { title: 'Std dev', kind: 'number wide', cell: ({ std }) => score(std, 2) },
    {
      title: 'Range',
      kind: 'number wide',
      cell: ({ min, max }) => (min === max ? NOTHING : `${score(min, 2)} to ${score(max, 2)}`),
    },
    {
      title: 'Faults',
      kind: 'number',
      cell: (task) =>
        task.faults > 0 ? (
          <Link className="faults" to={rollouts(task, 'faulted')}>
            {number(task.faults)}
          </Link>
        ) : (
          0
        ),
    },
    {
      title: 'Outcome',
      kind: 'wide',
      cell: ({ outcome }) => <Badge tone={outcome ? TONES[outcome] : 'bad'}>{outcome ?? 'only faults'}</Badge>,
    },
  ];
}
