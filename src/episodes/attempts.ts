import type { EpisodeRecord } from '../contract/episode.ts';

/** Numbers an evaluation's attempts, task by task. Only the first `samples` of each count. */
export class Attempts {
  readonly samples: number;
  readonly #taken: Uint32Array;
  /** As `index/attempt`. A crash may have lost some in between. */
  readonly #inherited = new Set<string>();
  /** Attempts of the run that this one completes, which were cut off before their end. */
  readonly #interrupted = new Map<number, EpisodeRecord[]>();
  readonly #wanted: Int32Array;

  constructor(taskCount: number, samples: number) {
    this.samples = samples;
    this.#taken = new Uint32Array(taskCount);
    this.#wanted = new Int32Array(taskCount).fill(samples);
  }

  /** A task's index for each attempt that this run began with to play. It stays the same, so that ranks can share it out. */
  get wanted(): number[] {
    return [...this.#wanted].flatMap((count, index) => Array<number>(Math.max(0, count)).fill(index));
  }

  take(index: number): number {
    let attempt = (this.#taken[index] ?? 0) + 1;
    while (this.#inherited.has(`${index}/${attempt}`)) attempt += 1;
    this.#taken[index] = attempt;
    return attempt;
  }

  /** Takes note of an attempt that an earlier run made. */
  inherit(record: EpisodeRecord): void {
    const { task_index: index, attempt, finished, truncated } = record;
    this.#inherited.add(`${index}/${attempt}`);
    if (finished || truncated) this.#wanted[index] = (this.#wanted[index] ?? 0) - 1;
    else this.leaveInterrupted(record);
  }

  takeInterrupted(index: number): EpisodeRecord | undefined {
    return this.#interrupted.get(index)?.shift();
  }

  leaveInterrupted(record: EpisodeRecord): void {
    this.#interrupted.set(record.task_index, [...(this.#interrupted.get(record.task_index) ?? []), record]);
  }
}
