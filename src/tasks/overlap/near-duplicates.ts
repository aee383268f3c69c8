// Two tasks are alike if they share most of their rare phrases. Phrases that many tasks have, which is what a template
// is, count for nothing, and that also keeps the number of pairs to compare in proportion to the number of tasks.
import { setImmediate } from 'node:timers/promises';
import { NumberList } from './number-list.ts';
import { forEachPhrase } from './phrases.ts';

export interface AlikePair {
  /** Tasks are numbered in the order that they were added. */
  train: number;
  eval: number;
  /** The Dice coefficient of their rare phrases. */
  likeness: number;
}

const LEAST_LIKENESS = 0.35;
const LEAST_SHARED_PHRASES = 5;
/** A phrase is a template's if this many tasks have it, or a quarter of all tasks and at least three. */
const TEMPLATE_TASKS = 8;
const BUCKETS = 256;
/** Two numbers below this fit in one of a `NumberList`. */
const RADIX = 2 ** 26;

const emptyBuckets = () => Array.from({ length: BUCKETS }, () => new NumberList());

export class NearDuplicates {
  /** By a phrase's first byte: the rest of its hash, and a task that has it. */
  readonly #buckets = emptyBuckets();
  readonly #maxPhrases: number;
  #phraseCount = 0;
  #taskCount = 0;

  /** Beyond `maxPhrases`, whole buckets are dropped, which leaves the same sample of phrases for every task. */
  constructor(maxPhrases = 12_000_000) {
    this.#maxPhrases = maxPhrases;
  }

  /** Add each distinct task once, and those of the train split first. */
  add(text: string): void {
    const task = this.#taskCount++;
    forEachPhrase(text, (hash) => {
      const bucket = this.#buckets[hash >>> 24];
      bucket?.push((hash & 0xffffff) * RADIX + task);
      if (bucket) this.#phraseCount += 1;
    });
    while (this.#phraseCount > this.#maxPhrases && this.#buckets.length > 1) {
      this.#phraseCount -= this.#buckets.pop()?.length ?? 0;
    }
  }

  /** How many pairs are alike, and the likest of them. Call it once. */
  async find(trainCount: number, most: number): Promise<{ count: number; likest: AlikePair[] }> {
    const { rareCounts, sharings } = await this.#rarePhrases(trainCount);
    const found = { count: 0, likest: [] as AlikePair[] };
    for (const bucket of sharings) {
      forEachRun(bucket.sorted(), 1, (run) => {
        if (run.length < LEAST_SHARED_PHRASES) return;
        const [held, train] = [Math.floor((run[0] ?? 0) / RADIX), (run[0] ?? 0) % RADIX];
        const likeness = (2 * run.length) / ((rareCounts[held] ?? 0) + (rareCounts[train] ?? 0));
        if (likeness < LEAST_LIKENESS) return;
        found.count += 1;
        found.likest.push({ train, eval: held, likeness });
      });
      found.likest = found.likest.sort((x, y) => y.likeness - x.likeness || x.eval - y.eval).slice(0, most);
      await setImmediate();
    }
    return found;
  }

  /** How many each task has, and an eval task with a train task once for each that they share. */
  async #rarePhrases(trainCount: number): Promise<{ rareCounts: Uint32Array; sharings: NumberList[] }> {
    const templateTasks = Math.min(TEMPLATE_TASKS, Math.max(3, this.#taskCount / 4));
    const rareCounts = new Uint32Array(this.#taskCount);
    const sharings = emptyBuckets();
    for (let bucket = this.#buckets.pop(); bucket; bucket = this.#buckets.pop()) {
      forEachRun(bucket.sorted(), RADIX, (run) => {
        const tasks = distinctTasks(run, templateTasks);
        if (tasks.length >= templateTasks) return;
        for (const task of tasks) {
          rareCounts[task] = (rareCounts[task] ?? 0) + 1;
          if (task < trainCount) continue;
          for (const other of tasks) if (other < trainCount) sharings[task % BUCKETS]?.push(task * RADIX + other);
        }
      });
      await setImmediate();
    }
    return { rareCounts, sharings };
  }
}

/** A run is the sorted numbers that are equal when divided by `unit`. */
function forEachRun(sorted: Float64Array, unit: number, onRun: (run: Float64Array) => void): void {
  for (let start = 0, end = 0; start < sorted.length; start = end) {
    const limit = (Math.floor((sorted[start] ?? 0) / unit) + 1) * unit;
    while (end < sorted.length && (sorted[end] ?? 0) < limit) end += 1;
    onRun(sorted.subarray(start, end));
  }
}

function distinctTasks(run: Float64Array, most: number): number[] {
  const tasks: number[] = [];
  for (let at = 0; at < run.length && tasks.length < most; at++) {
    if (at === 0 || run[at] !== run[at - 1]) tasks.push((run[at] ?? 0) % RADIX);
  }
  return tasks;
}
