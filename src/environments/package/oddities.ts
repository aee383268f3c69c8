import type { Manifest } from '../../contract/manifest.ts';
import { fieldsLine } from '../../tasks/hints/lines.ts';
import { likelyAnswerAmong } from '../../tasks/hints/names.ts';
import type { ReadTask } from '../../tasks/read-tasks.ts';
import { answerWarning } from '../comparisons/fit.ts';

/** One warning for each kind of oddity, however many rows have it. */
export class Oddities {
  readonly #kinds = new Map<string, { first: string; others: number }>();

  readonly note = (kind: string, place: string): void => {
    const seen = this.#kinds.get(kind);
    if (seen) seen.others += 1;
    else this.#kinds.set(kind, { first: place, others: 0 });
  };

  /** Notes what would keep the task from being scored. */
  inspect({ task, row, place }: ReadTask, { verifier, tasks }: Manifest): void {
    const problem = verifier?.kind === 'plugin' && answerWarning(verifier.entry, task);
    if (!problem) return;
    const isUnnamed = task.answer === undefined && !tasks?.fields?.answer;
    const likely = isUnnamed && likelyAnswerAmong(Object.keys(row.columns).filter((name) => row.columns[name]));
    const line = likely && fieldsLine(tasks?.fields, 'answer', likely);
    this.note(line ? `${problem}. If "${likely}" is the answer, write "${line}" under "tasks"` : problem, place);
  }

  warnings(): string[] {
    return [...this.#kinds].map(
      ([kind, { first, others }]) => `${first}${others ? ` and ${others} more` : ''}: ${kind}.`,
    );
  }
}
