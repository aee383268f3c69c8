import { useQuery } from '@tanstack/react-query';
import { Fragment, type ReactNode } from 'react';
import { useNavigate } from 'react-router';
import type { Bucket, SeriesSummary } from '../../src/contract/api/browsing.ts';
import type { RunDetail } from '../../src/contract/api/runs.ts';
import { breakdownsToShow, parseRewardSeriesName, rewardsToShow } from '../../src/contract/reward-series.ts';
import { ChartControls } from '../charts/controls.tsx';
import { axisOf, isHardware, seriesOf, titleOf } from '../charts/series.ts';
import { SeriesChart } from '../charts/series-chart.tsx';
import { Report } from '../evaluations/report.tsx';
import { useAddress } from '../ui/address.ts';
import { TextField } from '../ui/fields.tsx';
import { runTab } from '../ui/links.tsx';
import { Empty, Loaded } from '../ui/states.tsx';
import { MixTable } from './mix-table.tsx';

export function OverviewTab({ run }: { run: RunDetail }): ReactNode {
  const wanted = useAddress().text('metric')?.toLowerCase() ?? '';
  return (
    <>
      {run.report && <Report runId={run.run_id} report={run.report} />}
      {run.environments.length > 1 && <MixTable run={run} />}
      <Loaded query={useQuery(seriesOf(run))}>
        {(all) => {
          const rewards = run.report ? [] : rewardsToShow(all);
          const metrics = all.filter((series) => series.kind === 'metric' && !isHardware(series));
          // The run's totals know only of validation that was scored, and its series only of that with a step.
          const hasValidation =
            Boolean(run.episodes.validation) || rewards.some(({ whole }) => whole.name === 'validation');
          const first = rewards[0]?.whole ?? metrics[0];
          if (!first) return !run.report && <NothingCharted />;
          return (
            <>
              <ChartControls axis={axisOf(first)}>
                {metrics.length > 1 && <TextField name="metric" label="Metrics" placeholder="Filter by name" />}
              </ChartControls>
              {rewards.map(({ whole, parts }) => (
                <Fragment key={whole.name}>
                  <RewardChart run={run} series={whole} hasValidation={hasValidation} />
                  {parts.length > 0 && (
                    <div className="charts">
                      {parts.map((series) => (
                        <RewardChart key={series.name} run={run} series={series} hasValidation={hasValidation} />
                      ))}
                    </div>
                  )}
                </Fragment>
              ))}
              <Breakdowns run={run} all={all} kind="component" title="Components of the reward" />
              <Breakdowns run={run} all={all} kind="group" title="Reward by group of tasks" />
              {metrics.length > 0 && <h2>Reported by the job</h2>}
              <MetricCharts run={run} metrics={metrics.filter(({ name }) => name.toLowerCase().includes(wanted))} />
            </>
          );
        }}
      </Loaded>
    </>
  );
}

export function HardwareTab({ run }: { run: RunDetail }): ReactNode {
  return (
    <Loaded query={useQuery(seriesOf(run))}>
      {(all) =>
        all.some(isHardware) ? (
          <>
            <ChartControls axis="second" />
            <MetricCharts run={run} metrics={all.filter(isHardware)} />
          </>
        ) : (
          <Empty title="No hardware readings">
            A running job is sampled every <code>monitor_interval</code>, by default 10 seconds. This one has not run
            for so long.
          </Empty>
        )
      }
    </Loaded>
  );
}

function RewardChart({
  run,
  series,
  hasValidation,
}: {
  run: RunDetail;
  series: SeriesSummary;
  hasValidation: boolean;
}): ReactNode {
  const navigate = useNavigate();
  const axis = axisOf(series);
  const { environment, by } = parseRewardSeriesName(series.name);
  const played_for = hasValidation ? (by === 'validation' ? by : 'training') : undefined;
  const open = ({ from, to }: Bucket) =>
    navigate(runTab(run.run_id, 'rollouts', { environment, played_for, [`${axis}_from`]: from, [`${axis}_to`]: to }));
  const sources = [{ runId: run.run_id, label: 'The mean', series }];
  const hint = environment ? undefined : 'Click a point for its rollouts. Drag to zoom.';
  return (
    <SeriesChart
      title={titleOf(series)}
      axis={axis}
      sources={sources}
      isLarge={!environment}
      hint={hint}
      onPick={open}
    />
  );
}

function Breakdowns(props: {
  run: RunDetail;
  all: SeriesSummary[];
  kind: SeriesSummary['kind'];
  title: string;
}): ReactNode {
  const shown = breakdownsToShow(props.all).filter(({ kind }) => kind === props.kind);
  if (shown.length === 0) return null;
  return (
    <>
      <h2>{props.title}</h2>
      <MetricCharts run={props.run} metrics={shown} label="The mean" />
    </>
  );
}

function MetricCharts({
  run,
  metrics,
  label = 'The value',
}: {
  run: RunDetail;
  metrics: SeriesSummary[];
  label?: string;
}): ReactNode {
  return (
    <div className="charts">
      {metrics.map((series) => (
        <SeriesChart
          key={series.name}
          title={titleOf(series)}
          axis={axisOf(series)}
          sources={[{ runId: run.run_id, label, series }]}
        />
      ))}
    </div>
  );
}

function NothingCharted(): ReactNode {
  return (
    <Empty title="Nothing to chart yet" command={'from tuneplane import report\nreport.log({"loss": loss}, step=step)'}>
      Rewards appear as episodes are scored, and metrics as the job reports them:
    </Empty>
  );
}
