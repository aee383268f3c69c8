import type { Alert } from '../contract/api/ingest.ts';
import type { EpisodeRecord } from '../contract/episode.ts';
import { CPU_BUDGET_S } from '../environments/comparisons/cpu-budget.ts';

const WINDOW = 100;
const MANY_UNDECIDED = 3;

/** Alerts, once for each cause, on replies that the verifier worked on and could not read. */
export class UnreadReplies {
  readonly #onAlert: (alert: Alert) => void;
  readonly #raised = new Set<string>();
  /** The numbers of the undecided ones among the latest episodes. */
  #undecided: number[] = [];
  #seen = 0;

  constructor(onAlert: (alert: Alert) => void) {
    this.#onAlert = onAlert;
  }

  observe({ status, undecided, unreadable }: EpisodeRecord): void {
    if (status !== 'abandoned') this.#seen += 1;
    if (unreadable) {
      const effect =
        status === 'scored'
          ? 'Such replies get the worst reward.'
          : 'Such episodes are faults, so the policy is never penalised for them. Make the plugin score such replies, or write "unreadable_reply: worst" in the manifest.';
      this.#raise(
        'unreadable_reply',
        `The verifier fails on some replies every time, although it scores others. ${effect} Read them with "tp job samples --unreadable".`,
      );
    }
    if (!undecided) return;
    this.#undecided = [...this.#undecided.filter((number) => number > this.#seen - WINDOW), this.#seen];
    if (this.#undecided.length < MANY_UNDECIDED) return;
    this.#raise(
      'undecided',
      `${this.#undecided.length} of the last ${Math.min(this.#seen, WINDOW)} replies scored 0 because they used up the verifier's ${CPU_BUDGET_S} s of CPU time. Some of them may be right. Read them with "tp job samples --undecided".`,
    );
  }

  #raise(code: string, message: string): void {
    if (!this.#raised.has(code)) this.#onAlert({ code, message });
    this.#raised.add(code);
  }
}
