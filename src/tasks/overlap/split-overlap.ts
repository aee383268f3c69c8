import { TrainplaneError } from '../../contract/errors.ts';
import type { Split } from '../../contract/operation.ts';
import { textOf } from '../../contract/task.ts';
import { spellingOf } from '../fingerprints/marks.ts';
import { KeyTable } from '../identity/key-table.ts';
import type { ReadTask } from '../read-tasks.ts';
import { NearDuplicates } from './near-duplicates.ts';

const LISTED_COPIES = 10;
const LISTED_PAIRS = 25;

const LIST_INPUTS = 'If another column makes them different tasks, list it under tasks.inputs in environment.yaml.';

export interface TaskNaming {
  placeOf(split: Split, line: number): string;
  /** A sentence that says how to declare that two tasks with one prompt differ. */
  howToTellApart: string;
}

/** Compares an environment's splits. It is given every train task, and then every eval task. */
export class SplitOverlap {
  readonly #files: Partial<Record<Split, string>>;
  readonly #naming: TaskNaming | undefined;
  readonly #identities = new KeyTable();
  readonly #near = new NearDuplicates();
  /** Where each distinct task first is. */
  readonly #lines: number[] = [];
  #trainCount = 0;
  readonly #copies: string[] = [];
  #copyCount = 0;

  constructor(files: Partial<Record<Split, string>>, naming?: TaskNaming) {
    this.#files = files;
    this.#naming = naming;
  }

  /** Tells whether the task is the first of its identity. */
  add(split: Split, read: ReadTask): boolean {
    const number = this.#identities.addHex(read.identity);
    if (number === this.#lines.length) {
      this.#lines.push(read.line);
      if (split === 'train') this.#trainCount += 1;
      if (this.#files.train && this.#files.eval) this.#near.add(wordingOf(read));
      return true;
    }
    if (split === 'eval' && number < this.#trainCount && ++this.#copyCount <= LISTED_COPIES) {
      const place = this.#naming?.placeOf(split, read.line) ?? read.place;
      this.#copies.push(`${place} is the same task as ${this.#placeOf(number)}`);
    }
    return false;
  }

  /** Refuses a task that is in both splits, and gives warnings for those that nearly are. */
  async judge(areRowsEditable = true): Promise<string[]> {
    if (this.#copyCount > 0) throw this.#refusal();
    const { count, likest } = await this.#near.find(this.#trainCount, LISTED_PAIRS);
    if (!areRowsEditable && count > 0)
      return [`${count} pairs of a training and an eval task are worded almost alike, as a generator's often are.`];
    const warnings = likest.map(
      (pair) =>
        `${this.#placeOf(pair.eval)} is a near-duplicate of ${this.#placeOf(pair.train)} ` +
        `(${Math.floor(100 * pair.likeness)}% alike). If it is the same task reworded, remove one of them.`,
    );
    const unlisted = count - warnings.length;
    if (unlisted > 0) warnings.push(`${this.#files.eval}: ${unlisted} more pairs of near-duplicates are not listed.`);
    return warnings;
  }

  #placeOf(number: number): string {
    const [split, line = 0] = [number < this.#trainCount ? 'train' : 'eval', this.#lines[number]] as const;
    return this.#naming?.placeOf(split, line) ?? `${this.#files[split]}:${line}`;
  }

  #refusal(): TrainplaneError {
    const [first, ...others] = this.#copies;
    const rest = others.length > 0 ? [`${this.#copyCount} eval tasks are in the train split:`, ...this.#copies] : [];
    return new TrainplaneError(
      'split_overlap',
      [
        `${first}, so it would not be held out. Remove one of them. ${this.#naming?.howToTellApart ?? LIST_INPUTS}`,
        ...rest,
        ...(this.#copyCount > LISTED_COPIES ? ['...'] : []),
      ].join('\n'),
    );
  }
}

function wordingOf({ question: { parts, options }, inputs }: ReadTask): string {
  const asked = parts.flatMap(({ value }) => {
    if (typeof value === 'string') return value;
    return value.filter(({ role }) => role !== 'system' && role !== 'developer').map(({ content }) => textOf(content));
  });
  return [...asked, ...options.map(({ text }) => text), ...inputs.map(spellingOf)].join('\n');
}
