import { useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import type { Leaderboard } from '../../src/contract/api/evaluations.ts';
import { cutOffShare, knowsCutOffs } from '../../src/contract/report-wording.ts';
import { api, LIVE_MS } from '../api.ts';
import { CompareButton, OverlayButton, Ticks, usePicking } from '../runs/picking.tsx';
import { useRuns } from '../runs/several-runs.tsx';
import { useAddress } from '../ui/address.ts';
import { optionsOf, SelectField } from '../ui/fields.tsx';
import { NOTHING, score, span } from '../ui/format.ts';
import { PageTitle, When } from '../ui/layout.tsx';
import { RunLink } from '../ui/links.tsx';
import { Empty, Loaded } from '../ui/states.tsx';
import { type Column, CsvButton, Table } from '../ui/table.tsx';
import { EVALUATION_COLUMN } from './evaluation-column.tsx';
import { boundsText, completionOf, cutOffOf, HeldOutBadge, IntervalBar, progressText } from './measures.tsx';
import { OtherRevisions } from './other-revisions.tsx';

type Entry = Leaderboard['entries'][number];

export function LeaderboardPage(): ReactNode {
  const chosen = useAddress().text('environment');
  const query = useQuery({ queryKey: ['evaluable'], queryFn: evaluableEnvironments });
  return (
    <>
      <PageTitle title="Evaluations" />
      <Loaded query={query}>
        {(refs) => {
          const environment = chosen ?? refs[0];
          if (environment) return <Ranking environment={environment} choices={[...refs, environment]} />;
          return (
            <Empty title="Nothing to evaluate on yet" command="tp env push <folder>">
              Publish an environment that has an eval split:
            </Empty>
          );
        }}
      </Loaded>
    </>
  );
}

/** Those evaluated most recently come first. */
async function evaluableEnvironments(): Promise<string[]> {
  const [environments, runs] = await Promise.all([
    api.artifacts('environment'),
    api.runs({ all: true, operation: 'eval' }),
  ]);
  const refs = environments.filter(({ splits }) => splits?.eval).map(({ ref }) => ref);
  const recent = runs.flatMap(({ environment }) => environment?.ref ?? []).filter((ref) => refs.includes(ref));
  return [...new Set([...recent, ...refs])];
}

function Ranking({ environment, choices }: { environment: string; choices: string[] }): ReactNode {
  const { picked, column } = usePicking();
  const query = useQuery({
    queryKey: ['leaderboard', environment],
    queryFn: () => api.leaderboard(environment),
    refetchInterval: 10 * LIVE_MS,
  });
  const entries = query.data?.entries ?? [];
  const ticked = useRuns(picked);
  const trainings = ticked.isPending ? [] : ticked.runs.flatMap(({ lineage }) => lineage.input_run_id ?? []);
  return (
    <>
      <div className="toolbar spread">
        <SelectField
          name="environment"
          label="Environment and version"
          options={optionsOf(choices)}
          resets={['picked']}
        />
        <div className="row">
          <Ticks picked={picked} listed={entries} />
          <CsvButton file="leaderboard.csv" rows={entries.map(csvRow)} />
          <OverlayButton runs={trainings} evaluations={picked} />
          <CompareButton picked={picked} />
        </div>
      </div>
      <Loaded query={query}>
        {() =>
          entries.length > 0 ? (
            <Table
              label="Leaderboard"
              rows={entries}
              columns={[column, ...columnsFor(entries)]}
              keyOf={({ run_id }) => run_id}
            />
          ) : (
            <Empty
              title="No evaluations of this version"
              command={`tp eval <experiment> --environment ${environment} --run-id <run>`}
            >
              Score a training run on the held-out tasks:
            </Empty>
          )
        }
      </Loaded>
      {query.data && <OtherRevisions leaderboard={query.data} />}
    </>
  );
}

function columnsFor(entries: Entry[]): Column<Entry>[] {
  const ends = entries.flatMap(({ report }) => [...report.reward_range, ...(report.interval ?? [])]);
  const scale: [number, number] = [Math.min(...ends), Math.max(...ends)];
  return [
    { title: 'Rank', kind: 'wide', cell: ({ rank }) => rank ?? NOTHING },
    EVALUATION_COLUMN,
    {
      title: 'Score',
      kind: 'number',
      cell: ({ report }) => (
        <>
          <b>{report.score === null ? 'Incomplete' : score(report.score)}</b>
          <small>{report.interval ? span(report.interval) : progressText(report)}</small>
          {report.truncated > 0 && <small className="narrow">{cutOffShare(report)} cut off</small>}
        </>
      ),
    },
    {
      title: '95% interval',
      kind: 'bar wide',
      cell: ({ report }) =>
        report.score !== null && report.interval ? (
          <IntervalBar value={report.score} interval={report.interval} scale={scale} />
        ) : (
          <span className="muted small">{report.resumed_as ? completionOf(report) : boundsText(report)}</span>
        ),
    },
    { title: 'Cut off', kind: 'whole wide', cell: ({ run_id, report }) => cutOffOf(run_id, report) },
    { title: 'Tasks', cell: ({ report }) => <HeldOutBadge status={report.held_out} /> },
    {
      title: 'Checkpoint of',
      kind: 'wide',
      cell: ({ input_run_id: input, report }) => (input ? <RunLink id={input} /> : (report.base_model ?? NOTHING)),
    },
    { title: 'Submitted', kind: 'number wide', cell: ({ created_at }) => <When time={created_at} /> },
  ];
}

/** `low` and `high` are only ever an interval. The bounds of an incomplete report have columns of their own. */
function csvRow({ report, step, rescore_with, rescored_by, ...entry }: Entry) {
  const { score, interval, tasks, samples, held_out, base_model, verifier_revision } = report;
  const [low, high] = interval ?? [];
  const [worst, best] = score === null ? report.bounds : [];
  const measured = { score, low, high, tasks, samples, held_out, base_model, verifier_revision };
  return {
    ...entry,
    ...measured,
    step,
    truncated: knowsCutOffs(report) ? report.truncated : null,
    unscored_attempts: tasks * samples - report.scored,
    incomplete_at_worst: worst,
    incomplete_at_best: best,
  };
}
