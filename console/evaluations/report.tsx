import type { ReactNode } from 'react';
import { Link } from 'react-router';
import type { EvaluationReport } from '../../src/contract/api/evaluations.ts';
import { samplingText, tokensText } from '../../src/contract/report-wording.ts';
import { count, score } from '../ui/format.ts';
import { Card, Facts, Folded } from '../ui/layout.tsx';
import { pathWith, RunLink, runTab } from '../ui/links.tsx';
import { Breakdown } from './breakdown.tsx';
import { completionOf, cutOffOf, HeldOutBadge, ScoreFigure } from './measures.tsx';

export function Report({ runId, report }: { runId: string; report: EvaluationReport }): ReactNode {
  return (
    <>
      <div className="columns even">
        <Score runId={runId} report={report} />
        <HeldOut report={report} />
      </div>
      <Breakdown report={report} />
    </>
  );
}

function Score({ runId, report }: { runId: string; report: EvaluationReport }): ReactNode {
  const { tasks, samples, missing, pass_at_k: passes, judge_model: judge } = report;
  const revision = report.verifier_revision ? ` (revision ${report.verifier_revision})` : '';
  const linkTo = (outcome: 'faulted' | 'undecided' | 'unreadable') =>
    report[outcome] > 0 && <Link to={runTab(runId, 'rollouts', { outcome })}>{count(report[outcome], 'attempt')}</Link>;
  const leaderboard = <Link to={pathWith('/evaluations', { environment: report.environment })}>Leaderboard</Link>;
  return (
    <Card title="Score" aside={leaderboard}>
      <ScoreFigure report={report} scale={report.reward_range} />
      <Facts
        of={{
          'Measured on': `${count(tasks, 'task')}, ${count(samples, 'attempt')} at each`,
          'Only a part': report.part_of && `The first ${tasks} of ${report.part_of} tasks, so it is on no leaderboard`,
          Missing: missing > 0 && count(missing, 'attempt'),
          'Of those, scored by an older revision': report.outdated > 0 && count(report.outdated, 'attempt'),
          Faulted: linkTo('faulted'),
          Undecided: linkTo('undecided'),
          Unreadable: linkTo('unreadable'),
          'Cut off at a token limit': report.scored > 0 && cutOffOf(runId, report),
          Tokens: tokensText(report),
          Sampling: samplingText(report),
          [report.resumed_as ? 'Its score' : 'Complete it']: completionOf(report),
          'pass@k':
            samples > 1 &&
            Object.entries(passes ?? {})
              .map(([k, share]) => `@${k} ${score(share)}`)
              .join(', '),
          'Scored by': `${report.rubric ?? report.verifier}${revision}${judge ? `, with ${judge}` : ''}`,
        }}
      />
    </Card>
  );
}

function HeldOut({ report }: { report: EvaluationReport }): ReactNode {
  const { contamination, lineage, unscanned_count: unscanned } = report;
  return (
    <Card title="Were the tasks held out?" aside={<HeldOutBadge status={report.held_out} />}>
      <p>{report.held_out_reason}</p>
      {contamination?.sources.map(({ run_id, source, path, line, tasks }) => (
        <div key={run_id + source} className="notice bad">
          <p>
            {count(tasks, 'task')} in {source}
            {line > 0 && (
              <>
                , first at <code>{`${path}:${line}`}</code>,
              </>
            )}{' '}
            reached <RunLink id={run_id} />.
          </p>
        </div>
      ))}
      <Facts
        of={{
          'Score without those': typeof contamination?.score_without === 'number' && score(contamination.score_without),
          'Base model': report.base_model,
          'Runs searched': lineage.length > 0 && (
            <span className="row">
              {lineage.map((id) => (
                <RunLink key={id} id={id} />
              ))}
            </span>
          ),
          'These tasks': `evaluated ${count(report.times_evaluated, 'time')} on this server`,
        }}
      />
      {unscanned > 0 && (
        <Folded
          title={`${count(unscanned, 'file')} not scanned`}
          value={report.unscanned.map(({ source, path, reason }) => `${path} in ${source}: ${reason}`).join('\n')}
        />
      )}
    </Card>
  );
}
