import { stringifyJsonAsWritten } from '../../contract/json.ts';
import type { Manifest } from '../../contract/manifest.ts';
import type { Task } from '../../contract/task.ts';
import { answerWarning } from '../verifiers/fit.ts';

const PART_OF_A_PROMPT = ['context', 'passage', 'choices', 'options', 'input', 'system'];

/** One warning for each kind of oddity, however many rows have it. */
export class Oddities {
  readonly #kinds = new Map<string, { first: string; others: number }>();

  readonly note = (kind: string, place: string): void => {
    const seen = this.#kinds.get(kind);
    if (seen) seen.others += 1;
    else this.#kinds.set(kind, { first: place, others: 0 });
  };

  /** Notes what would keep the task from being solved or scored. */
  inspect(task: Task, place: string, { verifier, tools }: Manifest): void {
    const problem = verifier?.kind === 'plugin' && answerWarning(verifier.entry, task);
    if (problem) this.note(problem, place);
    const unseen = tools ? undefined : PART_OF_A_PROMPT.find((column) => isUnseen(task[column], task));
    if (unseen) this.note(`the column "${unseen}" is not in the prompt, so the policy will not see it`, place);
  }

  warnings(): string[] {
    return [...this.#kinds].map(
      ([kind, { first, others }]) => `${first}${others ? ` and ${others} more` : ''}: ${kind}.`,
    );
  }
}

function isUnseen(value: unknown, { prompt }: Task): boolean {
  if (value === undefined) return false;
  const shown = stringifyJsonAsWritten(prompt);
  return [value].flat().some((part) => typeof part === 'string' && !shown.includes(JSON.stringify(part).slice(1, -1)));
}
