import type { ReactNode } from 'react';
import { Link } from 'react-router';
import type { EvaluationReport, HeldOut } from '../../src/contract/api/evaluations.ts';
import { cutOffShare, knowsCutOffs, whyNotCompletable } from '../../src/contract/report-wording.ts';
import { count, number, score, span } from '../ui/format.ts';
import { Badge } from '../ui/layout.tsx';
import { RunLink, runTab } from '../ui/links.tsx';
import { Command } from '../ui/states.tsx';

type Range = [number, number];

const HELD_OUT = {
  clean: ['good', 'Held out'],
  contaminated: ['bad', 'Contaminated'],
  unknown: ['warn', 'Held out: unknown'],
} as const;

export function HeldOutBadge({ status }: { status: HeldOut['held_out'] }): ReactNode {
  const [tone, label] = HELD_OUT[status];
  return <Badge tone={tone}>{label}</Badge>;
}

/** A report's score with its interval. An incomplete one has only bounds, which are given in words. */
export function ScoreFigure({ report, scale }: { report: EvaluationReport; scale: Range }): ReactNode {
  const { score: value, interval } = report;
  return (
    <>
      <p className="figure">
        <b>{value === null ? 'No score' : score(value)}</b>
        <span className="muted">{interval ? `95% interval ${span(interval)}` : progressText(report)}</span>
      </p>
      {value !== null && interval ? (
        <IntervalBar value={value} interval={interval} scale={scale} />
      ) : (
        <p className="muted">{boundsText(report)}</p>
      )}
    </>
  );
}

export function progressText({ scored, tasks, samples }: EvaluationReport): string {
  return `${number(scored)} of ${number(tasks * samples)} scored`;
}

export function boundsText({ bounds: [worst, best] }: EvaluationReport): string {
  return `No interval. Once complete, it would score ${score(worst)} at worst and ${score(best)} at best.`;
}

export function cutOffOf(runId: string, report: EvaluationReport): ReactNode {
  if (report.truncated === 0) return <span className="muted">{knowsCutOffs(report) ? 'None' : 'Not reported'}</span>;
  return (
    <Link to={runTab(runId, 'rollouts', { outcome: 'cut_off' })}>
      {count(report.truncated, 'attempt')} ({cutOffShare(report)})
    </Link>
  );
}

/** Where an incomplete report's score is to be had. It offers no command that its reader would be refused. */
export function completionOf(report: EvaluationReport): ReactNode {
  const successor = report.resumed_as?.run_id;
  if (successor)
    return (
      <>
        It was resumed as <RunLink id={successor} />
      </>
    );
  return whyNotCompletable(report) ?? (report.complete_with && <Command>{report.complete_with}</Command>);
}

/** It only repeats numbers that stand beside it. Bounds are never drawn with it, as they would pass for an interval. */
export function IntervalBar({
  value,
  interval,
  scale,
  zero,
}: {
  value: number;
  interval: Range;
  scale: Range;
  zero?: boolean;
}): ReactNode {
  const [start, end] = [Math.min(scale[0], interval[0]), Math.max(scale[1], interval[1])];
  const share = (at: number) => (end > start ? (100 * (at - start)) / (end - start) : 50);
  return (
    <span className="interval" aria-hidden="true">
      {zero && <i className="zero" style={{ left: `${share(0)}%` }} />}
      <i className="range" style={{ left: `${share(interval[0])}%`, right: `${100 - share(interval[1])}%` }} />
      <i className="point" style={{ left: `${share(value)}%` }} />
    </span>
  );
}
