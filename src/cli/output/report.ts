import type { Checkpoint, Comparison, EvaluationReport } from '../../contract/api/evaluations.ts';
import { samplingText, tokensText, verdictOf, whyNotCompletable } from '../../contract/report-wording.ts';
import { count, facts, inert, round, span } from './layout.ts';

const LISTED = 10;

/** The lines that a report adds to a run's status. */
export function reportFacts(report: EvaluationReport): Record<string, string | null> {
  const { samples, pass_at_k: passes, contamination, unscanned, unscanned_count: unread } = report;
  const { undecided, unreadable, verifier_revision: revision, judge_model: judge } = report;
  const without = contamination?.score_without ?? null;
  const files = unscanned.slice(0, 3).map(({ source, path }) => `${path} in ${source}`);
  return {
    score: scoreText(report),
    'only a part': report.part_of
      ? `the first ${report.tasks} of ${report.part_of} tasks, so it is on no leaderboard`
      : null,
    'by group': report.group_by && !report.by_group ? `by ${report.group_by}, once every attempt is scored` : null,
    'complete it': whyNotCompletable(report) ?? report.complete_with,
    'pass@k':
      passes && samples > 1
        ? Object.entries(passes)
            .map(([k, share]) => `@${k} ${round(share)}`)
            .join(', ')
        : null,
    undecided: undecided ? `${count(undecided, 'attempt')} scored 0 for using up the verifier's CPU budget` : null,
    unreadable: unreadable ? `${count(unreadable, 'attempt')} with a reply that the verifier fails on` : null,
    'cut off': report.truncated
      ? `${count(report.truncated, 'attempt')} at a token limit ("tp job samples --cut-off")`
      : null,
    tokens: tokensText(report),
    sampling: samplingText(report),
    'held out': `${report.held_out}. ${report.held_out_reason}`,
    'without those': without === null ? null : round(without),
    'not scanned':
      unread > 0 ? `${count(unread, 'file')}: ${files.join(', ')}${unread > files.length ? ' and more' : ''}` : null,
    'scored by': [report.rubric ?? report.verifier, revision && `(revision ${revision})`, judge && `with ${judge}`]
      .filter(Boolean)
      .join(' '),
    images: imagesText(report),
    evaluated: `${count(report.times_evaluated, 'time')} on these tasks`,
  };
}

export function comparisonText(comparison: Comparison): string {
  // An older server gives no warnings.
  const { a, b, tasks, difference, interval, gained, lost, warnings = [] } = comparison;
  const isPart = [a, b].some(
    ({ held_out, compared_score }) => held_out === 'contaminated' && compared_score !== undefined,
  );
  const side = (one: typeof a) =>
    `${one.run_id}  ${round(one.score)} (${span(one.interval)}), held out: ${one.held_out}${isPart ? `; ${round(one.compared_score)} on the clean tasks` : ''}${checkpointText(one)}`;
  const ids = (changes: typeof gained) =>
    `${changes.length}${changes.length > 0 ? ': ' : ''}${changes
      .slice(0, LISTED)
      .map(({ task_id }) => task_id)
      .join(', ')}${changes.length > LISTED ? ' and more (--json lists all)' : ''}`;
  const table = facts({
    A: side(a),
    B: side(b),
    'B - A': `${difference > 0 ? '+' : ''}${round(difference)} (95% interval ${span(interval)}), paired over ${count(tasks, 'task')}. ${verdictOf(comparison)}.`,
    gained: ids(gained),
    lost: ids(lost),
  });
  return [table, ...warnings.map((warning) => inert(`warning: ${warning}`))].join('\n');
}

function checkpointText({ input_run_id: input, step }: Checkpoint): string {
  if (!input) return '';
  return `; ${step === null ? 'a checkpoint' : `step ${step}`} of ${input}`;
}

/** An older server's report has none. */
function imagesText({ images = [] }: EvaluationReport): string | null {
  const more = images.length > 3 ? ` and ${images.length - 3} more (--json lists all)` : '';
  const listed = images.slice(0, 3).map(({ name, digest }) => `${name} (${digest.slice(0, 19)})`);
  return listed.join(', ') + more || null;
}

function scoreText(report: EvaluationReport): string {
  const { score, interval, bounds, tasks, samples, missing, faulted, outdated } = report;
  if (score !== null && interval)
    return `${round(score)} (95% interval ${span(interval)}) on ${count(tasks, 'task')}${samples > 1 ? `, ${samples} attempts each` : ''}`;
  const why = outdated ? ` (${outdated} scored only by an older revision of the verifier)` : '';
  return `none: of ${count(tasks * samples, 'attempt')}, ${missing} are missing${why} and ${faulted} faulted. It would be ${span(bounds)}.`;
}
