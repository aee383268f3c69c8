import { readFileSync } from 'node:fs';
import { parseJson, parseJsonAsWritten } from '../contract/json.ts';
import { type PublicTask, publicTask, type Task } from '../contract/task.ts';

export interface ServedTask {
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
  #indexOfId: Map<string, number> | undefined;

  /** With `limit`, it has only the first so many. */
  constructor(path: string, limit = Number.POSITIVE_INFINITY) {
    this.#content = readFileSync(path);
    for (
      let end = this.#content.indexOf('\n');
      end >= 0 && this.size < limit;
      end = this.#content.indexOf('\n', end + 1)
    ) {
      this.#lineStarts.push(end + 1);
    }
  }

  get size(): number {
    return this.#lineStarts.length - 1;
  }

  at(index: number): ServedTask {
    let task = this.#parsed.get(index);
    if (!task) {
      task = this.#parse(index);
      if (this.#parsed.size >= PARSED_KEPT) this.#parsed.clear();
      this.#parsed.set(index, task);
    }
    return task;
  }

  indexOf(taskId: string): number | undefined {
    this.#indexOfId ??= new Map(Array.from({ length: this.size }, (_, i) => [this.#parse(i).visible.task_id, i]));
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
