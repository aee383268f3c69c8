import { readFileSync } from 'node:fs';
import { parseJson, parseJsonAsWritten } from '../contract/json.ts';
import { indexesIn, type Selection } from '../contract/selection.ts';
import { type PublicTask, publicTask, type Task } from '../contract/task.ts';

export interface ServedTask {
  /** Its place in the whole split. */
  index: number;
  /** The whole task, answer included, as JSON that keeps its numbers' spelling. */
  json: string;
  /** With a numeric answer turned into its spelling, for the built-in verifiers. */
  answer: unknown;
  prompt: Task['prompt'];
  visible: PublicTask;
}

const PARSED_KEPT = 8192;

/** One split's tasks, from the file that a push wrote. A task is parsed when it is first asked for. */
export class TaskSet {
  readonly #content: Buffer;
  readonly #lineStarts: number[] = [0];
  readonly #parsed = new Map<number, ServedTask>();
  readonly #selected: number[] | undefined;
  #indexOfId: Map<string, number> | undefined;

  /** With `limit`, it has only the first so many. With `selection`, it has only those, numbered from 0. */
  constructor(path: string, part: { limit?: number; selection?: Selection } = {}) {
    const { limit = Number.POSITIVE_INFINITY, selection } = part;
    this.#content = readFileSync(path);
    for (
      let end = this.#content.indexOf('\n');
      end >= 0 && this.size < limit;
      end = this.#content.indexOf('\n', end + 1)
    ) {
      this.#lineStarts.push(end + 1);
    }
    this.#selected = selection && indexesIn(selection);
  }

  get size(): number {
    return this.#selected?.length ?? this.#lineStarts.length - 1;
  }

  /** By the number that a job asks for it with. */
  at(position: number): ServedTask {
    return this.inSplitAt(this.#selected?.[position] ?? position);
  }

  /** By an episode's `task_index`. */
  inSplitAt(index: number): ServedTask {
    let task = this.#parsed.get(index);
    if (!task) {
      task = this.#parse(index);
      if (this.#parsed.size >= PARSED_KEPT) this.#parsed.clear();
      this.#parsed.set(index, task);
    }
    return task;
  }

  indexOf(taskId: string): number | undefined {
    this.#indexOfId ??= new Map(Array.from({ length: this.size }, (_, i) => [this.at(i).visible.task_id, i]));
    return this.#indexOfId.get(taskId);
  }

  #parse(index: number): ServedTask {
    const json = this.#content.toString('utf8', this.#lineStarts[index], this.#lineStarts[index + 1]).trimEnd();
    const task = parseJson(json) as Task;
    const isNumeric = typeof task.answer === 'number' || typeof task.answer === 'bigint';
    const answer = isNumeric ? String((parseJsonAsWritten(json) as Task).answer) : task.answer;
    return { index, json, answer, prompt: task.prompt, visible: publicTask(task) };
  }
}
