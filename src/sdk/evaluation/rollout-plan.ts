import { appendFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

/** What `tp rollout` plays. Tasks that are done are noted in the output, which a resumed run starts with. */
export class RolloutPlan {
  /** A task's index for each rollout. Those of one task follow one another, which makes them a group. */
  readonly attempts: number[];
  readonly doneBefore: number;
  readonly #file: string;
  readonly #samples: number;
  readonly #scored = new Map<number, number>();

  constructor(outDir: string, taskCount: number, samples: number) {
    this.#file = join(outDir, 'tasks-done.txt');
    this.#samples = samples;
    const lines = readFileSync(this.#file, { encoding: 'utf8', flag: 'a+' }).split('\n').slice(0, -1);
    const done = new Set(lines.map(Number));
    const left = Array.from({ length: taskCount }, (_, index) => index).filter((index) => !done.has(index));
    this.doneBefore = taskCount - left.length;
    this.attempts = left.flatMap((index) => Array<number>(samples).fill(index));
  }

  noteScored(index: number): void {
    const scored = (this.#scored.get(index) ?? 0) + 1;
    this.#scored.set(index, scored);
    if (scored === this.#samples) appendFileSync(this.#file, `${index}\n`);
  }
}
