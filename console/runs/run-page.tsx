import { useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { Link, NavLink, useParams } from 'react-router';
import type { RunDetail } from '../../src/contract/api/runs.ts';
import { runPage } from '../../src/contract/console-path.ts';
import { LogTab } from '../log/log-tab.tsx';
import { RolloutsTab } from '../rollouts/rollouts-tab.tsx';
import { SamplesTab } from '../rollouts/samples-tab.tsx';
import { TasksTab } from '../rollouts/tasks-tab.tsx';
import { NoSuchPage } from '../shell/shell.tsx';
import { componentsText, count, duration, number, score } from '../ui/format.ts';
import { Facts, PageTitle, When } from '../ui/layout.tsx';
import { EnvironmentLinks, RunLink, runTab } from '../ui/links.tsx';
import { Loaded } from '../ui/states.tsx';
import { Alerts } from './alerts.tsx';
import { HardwareTab, OverviewTab } from './chart-tabs.tsx';
import { DetailsTab } from './details-tab.tsx';
import { WhileAllowed } from './held-out.tsx';
import { operationOf, StateBadge, SweepLink } from './labels.tsx';
import { OutputsTab } from './outputs-tab.tsx';
import { runOf } from './run-query.ts';
import { StopButton } from './stop-button.tsx';

const TABS = [
  { path: '', title: 'Overview', View: OverviewTab },
  { path: 'rollouts', title: 'Rollouts', View: RolloutsTab },
  { path: 'tasks', title: 'Tasks', View: TasksTab },
  { path: 'samples', title: 'Samples', View: SamplesTab },
  { path: 'log', title: 'Log', View: LogTab },
  { path: 'hardware', title: 'Hardware', View: HardwareTab },
  { path: 'outputs', title: 'Outputs', View: OutputsTab },
  { path: 'details', title: 'Details', View: DetailsTab },
];

export function RunPage(): ReactNode {
  const { id = '', tab = '' } = useParams();
  const query = useQuery(runOf(id));
  const View = TABS.find(({ path }) => path === tab)?.View ?? NoSuchPage;
  return (
    <Loaded key={id} query={query}>
      {(run) => (
        <>
          <Heading run={run} />
          <Alerts run={run} />
          <nav className="tabs" aria-label="Views of this run">
            {TABS.map(({ path, title }) => (
              <NavLink key={path} to={runPage(id) + (path && `/${path}`)} end preventScrollReset>
                {title}
              </NavLink>
            ))}
          </nav>
          {tab === '' || tab === 'details' ? (
            <View run={run} />
          ) : (
            <WhileAllowed run={run}>
              <View run={run} />
            </WhileAllowed>
          )}
        </>
      )}
    </Loaded>
  );
}

function Heading({ run }: { run: RunDetail }): ReactNode {
  const { environments, episodes, groups } = run;
  const outcomes = Object.entries({
    scored: episodes.scored,
    faulted: episodes.faulted,
    abandoned: episodes.abandoned,
  });
  const linkTo = (outcome: 'undecided' | 'unreadable' | 'cut_off', amount = episodes[outcome] ?? 0) =>
    amount > 0 && <Link to={runTab(run.run_id, 'rollouts', { outcome })}>{count(amount, 'episode')}</Link>;
  // An evaluation's report gives its score, and a mean of only some attempts must not pass for one.
  const mean = (value?: number | null) => !run.report && value !== null && value !== undefined && score(value);
  const state = (
    <span role="status" aria-label="State">
      <StateBadge state={run.state} />
    </span>
  );
  return (
    <>
      <PageTitle title={run.experiment} beside={state}>
        <StopButton run={run} />
      </PageTitle>
      <Facts
        inline
        of={{
          [operationOf(run)]: <span className="mono">{run.run_id}</span>,
          [environments.length > 1 ? 'Environments' : 'Environment']: environments.length > 0 && (
            <EnvironmentLinks of={environments} />
          ),
          'Checkpoint step': run.lineage.step,
          Sweep: run.sweep && <SweepLink id={run.sweep.id} />,
          Owner: run.user,
          'Submitted by': run.submitter !== run.user && run.submitter,
          Priority: run.priority !== 0 && run.priority,
          'Retry of': run.retry_of && <RunLink id={run.retry_of} />,
          'Tried again as': run.retried_by && <RunLink id={run.retried_by} />,
          Hardware: run.gpus > 0 ? `${run.gpus} × ${run.profile}` : run.profile,
          Submitted: <When time={run.created_at} />,
          Duration: run.started_at && duration(run.started_at, run.ended_at),
          Episodes: outcomes
            .flatMap(([outcome, amount]) => (amount > 0 ? `${number(amount)} ${outcome}` : []))
            .join(', '),
          'Mean reward': mean(episodes.mean_reward),
          'Mean in validation': mean(episodes.validation?.mean_reward),
          'Mean components': componentsText(episodes.components),
          'Cut off': linkTo('cut_off'),
          Undecided: linkTo('undecided'),
          Unreadable: linkTo('unreadable'),
          'Latest groups with equal rewards':
            groups && `${Math.round(groups.share_without_variance * 100)}% of ${count(groups.count, 'group')}`,
        }}
      />
    </>
  );
}
