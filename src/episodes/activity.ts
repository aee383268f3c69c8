import { MAX_OPEN_EPISODES } from '../contract/limits.ts';

/** With nothing open for this long, a trainer is generating or learning between two steps. */
const PAUSE_MS = 1000;
/** Where a trainer neither names its steps nor pauses, this much of its work counts as one step. */
const UNNAMED_STEP_MS = 60_000;

/** How a trainer uses an environment or a sandbox: how large its steps are, and how long it has waited for answers. */
export class Activity {
  #open = 0;
  #lastClosedAt = 0;
  #step = { label: undefined as number | undefined, beganAt: 0, size: 0 };
  #previousSize = 0;
  #requests = 0;
  #activeSince = 0;
  #earlierActiveMs = 0;

  get open(): number {
    return this.#open;
  }

  /** A step may still be growing, so it is taken to be at least as large as the one before. */
  get stepSize(): number {
    return Math.min(Math.max(this.#step.size, this.#previousSize), MAX_OPEN_EPISODES);
  }

  /** The time in which some request was being worked on. An episode that waits for its policy adds none. */
  get activeMs(): number {
    return this.#earlierActiveMs + (this.#requests > 0 ? Date.now() - this.#activeSince : 0);
  }

  opened(trainStep?: number): void {
    const now = Date.now();
    if (this.#beginsStep(trainStep, now)) {
      this.#previousSize = this.#step.size;
      this.#step = { label: trainStep, beganAt: now, size: this.#open };
    }
    this.#step.size += 1;
    this.#open += 1;
  }

  /** An abandoned episode says nothing about faults, so it is no part of its step. */
  closed(wasAbandoned = false): void {
    this.#open -= 1;
    this.#lastClosedAt = Date.now();
    if (wasAbandoned) this.#step.size -= 1;
  }

  requestBegan(): void {
    if (this.#requests++ === 0) this.#activeSince = Date.now();
  }

  requestEnded(): void {
    if (--this.#requests === 0) this.#earlierActiveMs += Date.now() - this.#activeSince;
  }

  #beginsStep(trainStep: number | undefined, now: number): boolean {
    const { label, beganAt } = this.#step;
    const isIdle = this.#open === 0;
    const [hasPaused, isOld] = [isIdle && now - this.#lastClosedAt >= PAUSE_MS, now - beganAt >= UNNAMED_STEP_MS];
    if (trainStep === undefined) return hasPaused || isOld;
    // A label that never changes must not make the whole run one step, in which any outage would look small.
    if (trainStep === label) return hasPaused && isOld;
    // An asynchronous trainer still starts episodes of an earlier step while a later one is under way.
    return label === undefined || trainStep > label || (isIdle && trainStep < label);
  }
}
