import { keepPreviousData, useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { Link } from 'react-router';
import type { Run, RunQuery } from '../../src/contract/api/runs.ts';
import { isFinal, RUN_STATES } from '../../src/contract/run-state.ts';
import { api, LIVE_MS } from '../api.ts';
import { Sparkline } from '../charts/sparkline.tsx';
import { useAddress } from '../ui/address.ts';
import { optionsOf, SelectField, TextField } from '../ui/fields.tsx';
import { count, duration, NOTHING, score, sentence } from '../ui/format.ts';
import { PageTitle, When } from '../ui/layout.tsx';
import { EnvironmentLinks, pathWith } from '../ui/links.tsx';
import { Empty, Loaded } from '../ui/states.tsx';
import { type Column, CsvButton, CursorPager, Table } from '../ui/table.tsx';
import { OPERATION_NAMES, operationOf, RunName, StateBadge, SweepLink } from './labels.tsx';
import { CompareButton, OverlayButton, Ticks, usePicking } from './picking.tsx';

const PAGE = 25;
const RESETS = ['before'];

const COLUMNS: Column<Run>[] = [
  {
    title: 'Run',
    cell: (run) => (
      <RunName run={run}>
        <span>
          {operationOf(run)}
          {run.lineage.step !== undefined &&
            ` ${run.operation === 'train' ? 'from' : 'of'} step\u00a0${run.lineage.step}`}
          {run.sweep && (
            <>
              {' '}
              in a <SweepLink id={run.sweep.id}>sweep</SweepLink>
            </>
          )}
        </span>
      </RunName>
    ),
  },
  {
    title: 'State',
    cell: ({ state, reason }) => (
      <>
        <StateBadge state={state} />
        {reason && (
          <small className={state === 'queued' ? 'reason' : 'reason brief'} title={reason}>
            {reason}
          </small>
        )}
      </>
    ),
  },
  { title: 'Owner', kind: 'wide', cell: ({ user }) => user },
  {
    title: 'Environment',
    kind: 'wide',
    cell: ({ environments }) => (environments.length > 0 ? <EnvironmentLinks of={environments} /> : NOTHING),
  },
  { title: 'GPUs', kind: 'number wide', cell: ({ gpus, profile }) => (gpus > 0 ? `${gpus} × ${profile}` : NOTHING) },
  {
    title: 'Mean reward',
    kind: 'number',
    cell: ({ sparkline, episodes: { mean_reward, faulted } }) => (
      <>
        <Sparkline values={sparkline} />
        {score(mean_reward, 2)}
        {faulted > 0 && <small className="faults">{count(faulted, 'fault')}</small>}
      </>
    ),
  },
  { title: 'Duration', kind: 'number wide', cell: ({ started_at, ended_at }) => duration(started_at, ended_at) },
  { title: 'Submitted', kind: 'number wide', cell: ({ created_at }) => <When time={created_at} /> },
];

export function RunsPage(): ReactNode {
  const { text } = useAddress();
  const { picked, column } = usePicking();
  const filter = { search: text('search'), state: text('state'), operation: text('operation'), before: text('before') };
  const all = text('owner') !== 'me';
  const query = useQuery({
    queryKey: ['runs', filter, all],
    queryFn: () => api.runs({ ...(filter as Partial<RunQuery>), all, sparklines: true, limit: PAGE + 1 }),
    placeholderData: keepPreviousData,
    refetchInterval: ({ state }) => (state.data?.some((run) => !isFinal(run.state)) ? LIVE_MS : 2 * LIVE_MS),
  });
  const runs = query.data?.slice(0, PAGE) ?? [];

  return (
    <>
      <PageTitle title="Runs">
        <Ticks picked={picked} listed={runs} />
        <CsvButton file="runs.csv" rows={runs.map(csvRow)} />
        <OverlayButton runs={picked} />
        <CompareButton picked={picked} />
      </PageTitle>
      <search className="toolbar">
        <TextField name="search" label="Search" placeholder="Experiment, id, owner or environment" resets={RESETS} />
        <SelectField name="state" label="State" any="Any" options={optionsOf(RUN_STATES, sentence)} resets={RESETS} />
        <SelectField
          name="operation"
          label="Kind"
          any="Any"
          options={Object.entries(OPERATION_NAMES)}
          resets={RESETS}
        />
        <SelectField name="owner" label="Owner" any="Anyone" options={[['me', 'Me']]} resets={RESETS} />
      </search>
      <Loaded query={query}>
        {({ length }) => (
          <>
            {length > 0 ? (
              <Table label="Runs" rows={runs} columns={[column, ...COLUMNS]} keyOf={({ run_id }) => run_id} />
            ) : filter.before ? (
              <Empty title="The list ends before this page">
                <Link
                  to={pathWith('/runs', { ...filter, before: undefined, owner: text('owner'), picked: picked.join() })}
                >
                  Go to the newest runs
                </Link>
              </Empty>
            ) : !all || Object.values(filter).some(Boolean) ? (
              <Empty title="No run matches">
                <Link to={pathWith('/runs', { picked: picked.join() })}>Clear the filters</Link>
              </Empty>
            ) : (
              <Empty title="No runs yet" command="tp demo">
                Submit an experiment with <code>tp submit</code>, or watch a tiny policy learn:
              </Empty>
            )}
            <CursorPager name="before" next={length > PAGE ? runs.at(-1)?.run_id : undefined} />
          </>
        )}
      </Loaded>
    </>
  );
}

function csvRow(run: Run) {
  const { run_id, experiment, operation, state, reason, user, gpus, created_at, ended_at } = run;
  const environment = run.environments.map(({ ref }) => ref).join(' ');
  const { components: _components, validation: _validation, cut_off, ...totals } = run.episodes;
  return {
    run_id,
    experiment,
    operation,
    state,
    reason,
    user,
    environment,
    gpus,
    ...totals,
    created_at,
    ended_at,
    input_run_id: run.lineage.input_run_id,
    step: run.lineage.step,
    sweep: run.sweep?.id,
    cut_off,
  };
}
