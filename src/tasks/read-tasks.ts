import { TrainplaneError } from '../contract/errors.ts';
import { isJsonObject } from '../contract/json.ts';
import { type AnswerForm, TEST_FIELDS } from '../contract/manifest.ts';
import type { Task } from '../contract/task.ts';
import { FormEvidence, letterFor } from './choices/answers.ts';
import { readOptions } from './choices/options.ts';
import {
  columnFor,
  type Declared,
  type Field,
  findColumn,
  isAmong,
  isBlank,
  requireColumn,
  valueAt,
} from './columns/columns.ts';
import { likelyAnswerAmong } from './columns/names.ts';
import type { Note, Row } from './columns/row.ts';
import { identityOf } from './identity/identity.ts';
import { TaskIds } from './identity/task-ids.ts';
import { type Question, readQuestion } from './questions/question.ts';
import { readRows } from './rows/read-rows.ts';

export interface ReadTask {
  /** Its numbers keep their spelling, so write it with `stringifyJsonAsWritten`. */
  task: Task;
  row: Row;
  question: Question;
  identity: string;
  /** The values of the manifest's `inputs` columns. */
  inputs: unknown[];
  place: string;
  line: number;
}

/**
 * Streams the tasks of one file in order, each with an id that no other task in the file has. With `choices`, `forms`
 * are those that its answers may be in, and by default what this file alone shows.
 */
export async function* readTasks(
  path: string,
  name: string,
  declared: Declared,
  note: Note = () => {},
  forms?: AnswerForm[],
): AsyncGenerator<ReadTask> {
  const ids = new TaskIds(name);
  const answerForms = forms ?? (await answerFormsOf(path, name, declared));
  let isEmpty = true;
  for await (const row of readRows(path, name, declared, note)) {
    // Later rows may lack an optional column, but if the first does, its name is more likely misspelt.
    if (isEmpty)
      for (const field of ['id', 'answer', ...TEST_FIELDS] as const) {
        const column = declared.fields?.[field];
        if (column) requireColumn(column, row);
      }
    isEmpty = false;
    const read = toTask(row, declared, answerForms, note);
    read.task.id = ids.claim(read.task.id, read.identity, read.line);
    yield read;
  }
  if (isEmpty) throw new TrainplaneError('invalid_input', `${name} has no tasks. Add at least one.`);
}

/** The forms in which a file's answers may name their options. Finding out takes a reading of its own. */
export async function answerFormsOf(path: string, name: string, declared: Declared): Promise<AnswerForm[]> {
  if (!declared.choices) return [];
  if (declared.answer_form) return [declared.answer_form];
  const evidence = new FormEvidence();
  for await (const row of readRows(path, name, declared, () => {})) {
    const answer = valueIn(row, columnOf('answer', row, declared));
    if (!isBlank(answer)) evidence.add(answer, readOptions(row, declared.choices));
  }
  return evidence.forms;
}

function toTask(row: Row, declared: Declared, forms: AnswerForm[], note: Note): ReadTask {
  const { question, prompt, reply } = readQuestion(row, declared);
  const [answerColumn, solutionColumn] = [columnOf('answer', row, declared), columnOf('solution', row, declared)];
  const id = valueIn(row, columnOf('id', row, declared));
  if (isJsonObject(id) || Array.isArray(id)) {
    throw new TrainplaneError('invalid_input', `${row.place}: an id must be text or a number.`);
  }
  for (const { column } of declared.prompt ? question.parts : []) {
    if ([answerColumn, solutionColumn].some((secret) => secret === column || secret?.startsWith(`${column}.`)))
      note(`the "prompt" template has "${column}" in it, so the policy will see the answer`, row.place);
  }
  let answer = valueIn(row, answerColumn) ?? reply;
  if (declared.choices) {
    answer = isBlank(answer) ? undefined : letterFor(answer, question.options, forms, row.place);
    if (question.options.some(({ text }) => !text)) note('an option is empty', row.place);
    if (Array.isArray(answer)) note('several options are right, and a built-in verifier accepts any one', row.place);
  }
  const solution = declared.choices && solutionColumn === answerColumn ? undefined : valueIn(row, solutionColumn);
  const inputs = (declared.inputs ?? []).map((input) => valueAt(requireColumn(input, row), row.columns));
  const identity = identityOf(question, inputs);
  const task: Task = {
    ...row.columns,
    id: String(id ?? '') || identity.slice(0, 16),
    prompt,
    answer,
    solution: solution === '' ? undefined : solution,
  };
  for (const field of TEST_FIELDS) {
    const column = declared.fields?.[field];
    if (column !== undefined) task[field] = valueIn(row, findColumn(column, row.columns));
  }
  // Plugins may want the column that the composed prompt replaces, and the search for leaks needs it.
  if ((declared.prompt || declared.choices) && 'prompt' in row.columns) task.original_prompt ??= row.columns.prompt;
  return { task, row, question, identity, inputs, place: row.place, line: row.line };
}

/** Options are of no use without an answer, so with `choices` the names that such files give it count as well. */
export function columnOf(field: Field, row: Row, declared: Declared): string | undefined {
  const { choices } = declared;
  const column = columnFor(field, row, declared);
  if (column !== undefined || field !== 'answer' || !choices || declared.fields?.answer) return column;
  return likelyAnswerAmong(Object.keys(row.columns).filter((name) => !isAmong(name, choices)));
}

function valueIn({ columns }: Row, column: string | undefined): unknown {
  return column === undefined ? undefined : (valueAt(column, columns) ?? undefined);
}
