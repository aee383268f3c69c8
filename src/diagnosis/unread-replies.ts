import type { AlertRecord } from '../contract/api/alerts.ts';
import type { EpisodeRecord } from '../contract/episode.ts';
import { CPU_BUDGET_S } from '../environments/comparisons/cpu-budget.ts';

const WINDOW = 100;
const MANY_UNDECIDED = 3;

/** Alerts on replies that the verifier worked on and could not read. */
export class UnreadReplies {
  readonly #onAlert: (alert: AlertRecord) => void;
  readonly #onLasting: (alert: AlertRecord) => void;
  readonly #raised = new Set<string>();
  /** The numbers of the undecided ones among the latest episodes. */
  #undecided: number[] = [];
  #stepOfUndecided: number | undefined;
  #seen = 0;
  /** So many episodes with none undecided end that alert. It doubles each time, so that the alert cannot keep coming back. */
  #quiet = 2 * WINDOW;

  /** `onLasting` takes the alerts that can end, and their endings. A verifier that fails on some replies stays so. */
  constructor(onAlert: (alert: AlertRecord) => void, onLasting = onAlert) {
    this.#onLasting = onLasting;
    this.#onAlert = onAlert;
  }

  observe({ status, undecided, unreadable, train_step }: EpisodeRecord): void {
    if (status !== 'abandoned') this.#seen += 1;
    if (unreadable) {
      const effect =
        status === 'scored'
          ? 'Such replies get the worst reward.'
          : 'Such episodes are faults, so the policy is never penalised for them. Make the verifier score such replies, or write "unreadable_reply: worst" in the manifest.';
      this.#raise(
        'unreadable_reply',
        `The verifier fails on some replies every time, although it scores others. ${effect} Read them with "tp job samples --unreadable".`,
      );
    }
    if (!undecided) {
      if (this.#seen - (this.#undecided.at(-1) ?? 0) < this.#quiet || !this.#raised.delete('undecided')) return;
      this.#onLasting({
        code: 'undecided',
        over: true,
        step: this.#stepOfUndecided,
        message: `None of the last ${this.#quiet} replies was undecided.`,
      });
      this.#quiet *= 2;
      return;
    }
    this.#stepOfUndecided = train_step;
    this.#undecided = [...this.#undecided.filter((number) => number > this.#seen - WINDOW), this.#seen];
    if (this.#undecided.length < MANY_UNDECIDED) return;
    this.#raise(
      'undecided',
      `${this.#undecided.length} of the last ${Math.min(this.#seen, WINDOW)} replies scored 0 because they used up the verifier's ${CPU_BUDGET_S} s of CPU time. Some of them may be right. Read them with "tp job samples --undecided".`,
      this.#onLasting,
    );
  }

  #raise(code: string, message: string, tell = this.#onAlert): void {
    if (!this.#raised.has(code)) tell({ code, message });
    this.#raised.add(code);
  }
}
