// Words that the command line and the console both use for reports.
import type { Comparison, EvaluationReport } from './api/evaluations.ts';
import { formatCount } from './limits.ts';

/** An older server's comparison has no `alike`. */
export function verdictOf({ interval: [low, high], alike = true }: Comparison): string {
  if (low <= 0 && high >= 0) return 'These tasks cannot tell them apart';
  const higher = low > 0 ? 'B' : 'A';
  return alike ? `${higher} is better` : `${higher} scored higher, but they were not run alike`;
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
