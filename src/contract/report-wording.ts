// Words that the command line and the console both use for reports.
import type { Comparison, EvaluationReport } from './api/evaluations.ts';
import { formatCount } from './limits.ts';

/** An older server's comparison has no `alike`. */
export function verdictOf({ interval: [low, high], alike = true }: Comparison): string {
  if (low <= 0 && high >= 0) return 'These tasks cannot tell them apart';
  const higher = low > 0 ? 'B' : 'A';
  return alike ? `${higher} is better` : `${higher} scored higher, but they were not run alike`;
}

/** What stands in place of the command that completes a report, for a reader who would be refused it. */
export function whyNotCompletable({ resumed_as: resumed, complete_by: owner }: EvaluationReport): string | null {
  if (!resumed) return owner ? `Only ${owner} can complete it. Ask them.` : null;
  return resumed.run_id
    ? `It was resumed as ${resumed.run_id}. Look at that run.`
    : 'It was resumed, as a run that is deleted or not shared with you.';
}

/** A job that reports no tokens may not report cut-offs either, so its count of 0 says nothing. */
export function knowsCutOffs({ truncated, tokens }: EvaluationReport): boolean {
  return truncated > 0 || tokens.completion !== null;
}

/** Of the scored attempts. It is never rounded to none or to all. */
export function cutOffShare({ truncated, scored }: EvaluationReport): string {
  const percent = (100 * truncated) / Math.max(1, scored);
  if (percent > 0 && percent < 1) return '<1%';
  return percent > 99 && percent < 100 ? '>99%' : `${Math.round(percent)}%`;
}

export function samplingText({ sampling }: EvaluationReport): string | null {
  if (!sampling) return null;
  const { temperature, max_tokens: limit, system_prompt: system } = sampling;
  const prompt =
    system === null
      ? []
      : [`system prompt ${JSON.stringify(system.length > 80 ? `${system.slice(0, 80)}...` : system)}`];
  return [`temperature ${temperature ?? 'not set'}`, `token limit ${limit ?? 'not set'}`, ...prompt].join(', ');
}

export function tokensText({ tokens }: EvaluationReport): string | null {
  const counts = Object.entries({ prompt: tokens?.prompt, completion: tokens?.completion });
  return (
    counts
      .flatMap(([kind, amount]) => (typeof amount === 'number' ? `${formatCount(amount)} ${kind}` : []))
      .join(', ') || null
  );
}
