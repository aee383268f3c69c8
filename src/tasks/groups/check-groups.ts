import { TrainplaneError } from '../../contract/errors.ts';
import { stringifyJsonAsWritten } from '../../contract/json.ts';
import { MAX_TASK_GROUP_CHARACTERS, MAX_TASK_GROUPS } from '../../contract/limits.ts';
import type { Split } from '../../contract/operation.ts';
import { type Declared, findColumn, isAmong, isBlank, requireColumn } from '../columns/columns.ts';
import type { Row } from '../columns/row.ts';
import { columnOf, type ReadTask } from '../read-tasks.ts';
import { groupNamed, groupValueIn, NO_GROUP } from './group-of.ts';

/** With fewer tasks, values may be all different, or go with the answers, by chance. */
const TELLING_TASKS = 10;
const SHOWN = "Whoever sees a run sees its groups' names";
const ADVICE = 'Name a column that sorts the tasks into a few kinds, such as a subject or a level.';

/** Checks a manifest's `group_by` against its tasks, at the push. */
export class GroupCheck {
  readonly #name: string;
  readonly #declared: Declared;
  /** The values in each split. */
  readonly #groups: Record<Split, Set<string>> = { train: new Set(), eval: new Set() };
  /** The answer of each group's tasks, until a group is found whose tasks differ in it. */
  #answers: Map<string, string> | undefined = new Map();
  #tasksWithValue = 0;
  #firstRow: Row | undefined;

  constructor(name: string, declared: Declared) {
    this.#name = name;
    this.#declared = declared;
  }

  /** `json` is the task's line in the bundle. It gives what is odd about the task, if anything. */
  inspect(split: Split, read: ReadTask, json: string, place: string): string | undefined {
    this.#firstRow ??= { ...read.row, place };
    const secret = this.#secretHeld(read);
    if (secret) throw this.#refusal(place, `which holds ${secret}. ${SHOWN}.`);
    const value = groupValueIn(json, this.#name);
    if (isBlank(value)) return `there is no "${this.#name}" to group by, so the task is in the group "${NO_GROUP}"`;
    if (typeof value === 'object') throw this.#refusal(place, 'which is a list or a mapping here.');
    const group = groupNamed(value);
    if (group.length > MAX_TASK_GROUP_CHARACTERS)
      throw this.#refusal(place, `which has over ${MAX_TASK_GROUP_CHARACTERS} characters here.`);
    if (this.#groups[split].add(group).size > MAX_TASK_GROUPS)
      throw this.#refusal(place, `which has over ${MAX_TASK_GROUPS} different values in the ${split} split.`);
    this.#tasksWithValue += 1;
    this.#noteAnswer(group, read.task.answer);
    return undefined;
  }

  /** Comes after the last task. It throws if no task had a value, and otherwise gives warnings. */
  judge(): string[] {
    const [tasks, row] = [this.#tasksWithValue, this.#firstRow];
    if (tasks === 0 && row) {
      requireColumn(this.#name, row, '"group_by"');
      throw this.#refusal(row.place, 'which is empty in every task.');
    }
    if (tasks < TELLING_TASKS) return [];
    const groups = new Set([...this.#groups.train, ...this.#groups.eval]).size;
    const subject = `"group_by" names the column "${this.#name}"`;
    if (groups === tasks) return [`${subject}, which differs in every task. ${SHOWN}, so it must not quote the tasks.`];
    if (new Set(this.#answers?.values()).size < 2) return [];
    return [
      `${subject}, and the tasks of each group have one answer. Whoever sees an episode's group can tell its answer.`,
    ];
  }

  /** What the column is besides, if that must not be shown. */
  #secretHeld({ row, question }: ReadTask): string | undefined {
    const declared = this.#declared;
    const [first, another] = question.parts;
    // A task has these names for its fields, whatever its row had under them.
    const secrets = {
      'the answer': ['answer', columnOf('answer', row, declared)],
      'the solution': ['solution', columnOf('solution', row, declared)],
      'the tests': ['tests', declared.fields?.tests],
      'the question': ['prompt', 'original_prompt', another ? undefined : first?.column],
      'an option': declared.choices ?? [],
      "the task's id": ['id', columnOf('id', row, declared)],
    };
    const column = findColumn(this.#name, row.columns) ?? this.#name;
    const holds = (secret?: string) => secret && (isAmong(column, [secret]) || column.startsWith(`${secret}.`));
    return Object.entries(secrets).find(([, columns]) => columns.some(holds))?.[0];
  }

  #noteAnswer(group: string, answer: unknown): void {
    if (!this.#answers) return;
    const text = stringifyJsonAsWritten(answer);
    if ((this.#answers.get(group) ?? text) === text) this.#answers.set(group, text);
    else this.#answers = undefined;
  }

  #refusal(place: string, problem: string): TrainplaneError {
    return new TrainplaneError(
      'invalid_input',
      `${place}: "group_by" names the column "${this.#name}", ${problem} ${ADVICE}`,
    );
  }
}
