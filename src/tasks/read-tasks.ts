import { TrainplaneError } from '../contract/errors.ts';
import { isJsonObject } from '../contract/json.ts';
import type { Task } from '../contract/task.ts';
import { columnFor, type Declared, type Field, fieldsLine, requireColumn, valueAt } from './columns.ts';
import { identityOf } from './identity.ts';
import { readPrompt } from './prompt.ts';
import { type Note, type Row, readRows } from './rows.ts';
import { TaskIds } from './task-ids.ts';

export interface ReadTask {
  /** Its numbers keep their spelling, so write it with `stringifyJsonAsWritten`. */
  task: Task;
  identity: string;
  /** The values of the manifest's `inputs` columns. */
  inputs: unknown[];
  place: string;
  line: number;
}

/** Streams the tasks of one file in order, each with an id that no other task in the file has. */
export async function* readTasks(
  path: string,
  name: string,
  declared: Declared,
  note: Note = () => {},
): AsyncGenerator<ReadTask> {
  const ids = new TaskIds(name);
  let isEmpty = true;
  for await (const row of readRows(path, name, declared, note)) {
    // Later rows may lack an optional column, but if the first does, its name is more likely misspelt.
    if (isEmpty)
      for (const column of [declared.fields?.id, declared.fields?.answer]) if (column) requireColumn(column, row);
    isEmpty = false;
    const read = toTask(row, declared);
    read.task.id = ids.claim(read.task.id, read.identity, read.line);
    yield read;
  }
  if (isEmpty) throw new TrainplaneError('invalid_input', `${name} has no tasks. Add at least one.`);
}

function toTask(row: Row, { fields, inputs: inputColumns = [] }: Declared): ReadTask {
  const promptColumn = columnFor('prompt', row, fields);
  if (promptColumn === undefined) throw noPrompt(row, fields);
  const optional = (field: Field) => {
    const column = columnFor(field, row, fields);
    return column === undefined ? undefined : (valueAt(column, row.columns) ?? undefined);
  };
  const [id, answer, solution] = [optional('id'), optional('answer'), optional('solution')];
  if (isJsonObject(id) || Array.isArray(id)) {
    throw new TrainplaneError('invalid_input', `${row.place}: an id must be text or a number.`);
  }
  const { prompt, reply } = readPrompt(row, promptColumn);
  const inputs = inputColumns.map((input) => valueAt(requireColumn(input, row), row.columns));
  const identity = identityOf(prompt, inputs);
  const task = {
    ...row.columns,
    id: String(id ?? '') || identity.slice(0, 16),
    prompt,
    answer: answer ?? reply,
    solution: solution === '' ? undefined : solution,
  };
  return { task, identity, inputs, place: row.place, line: row.line };
}

function noPrompt({ columns, place }: Row, fields: Declared['fields']): TrainplaneError {
  const lengthOf = (column: string) => (typeof columns[column] === 'string' ? columns[column].length : 0);
  const [longest = 'text'] = Object.keys(columns).sort((a, b) => lengthOf(b) - lengthOf(a));
  return new TrainplaneError(
    'invalid_input',
    `${place}: no prompt among the columns ${Object.keys(columns).join(', ').slice(0, 500)}. ` +
      `Name its column under "tasks" in environment.yaml, as in "${fieldsLine(fields, 'prompt', longest)}".`,
  );
}
