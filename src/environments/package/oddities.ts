import { fieldsLine } from '../../tasks/columns/manifest-lines.ts';
import { likelyAnswerAmong } from '../../tasks/columns/names.ts';
import type { ReadTask } from '../../tasks/read-tasks.ts';
import type { ExportedTasks } from '../driver.ts';

/** One warning for each kind of oddity, however many rows have it. */
export class Oddities {
  readonly #kinds = new Map<string, { first: string; others: number }>();

  readonly note = (kind: string, place: string): void => {
    const seen = this.#kinds.get(kind);
    if (seen) seen.others += 1;
    else this.#kinds.set(kind, { first: place, others: 0 });
  };

  /** Notes what would keep the task from being scored. */
  inspect({ task, row, place }: ReadTask, { declaration: { fields }, problemOf }: ExportedTasks): void {
    const problem = problemOf?.(task);
    if (!problem) return;
    const isUnnamed = task.answer === undefined && !fields?.answer;
    const likely = isUnnamed && likelyAnswerAmong(Object.keys(row.columns).filter((name) => row.columns[name]));
    const line = likely && fieldsLine(fields, 'answer', likely);
    this.note(line ? `${problem}. If "${likely}" is the answer, write "${line}" under "tasks"` : problem, place);
  }

  warnings(): string[] {
    return [...this.#kinds].map(
      ([kind, { first, others }]) => `${first}${others ? ` and ${others} more` : ''}: ${kind}.`,
    );
  }
}
