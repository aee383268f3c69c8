import { TrainplaneError } from '../contract/errors.ts';
import { isJsonObject } from '../contract/json.ts';
import type { TaskDeclaration } from '../contract/manifest.ts';
import { type ChatMessage, type Task, textOf } from '../contract/task.ts';
import { columnFor, requireColumn } from './columns.ts';
import { identityOf } from './identity.ts';
import { type Row, readRows } from './rows.ts';

export interface ReadTask {
  /** Its numbers keep their spelling, so write it with `stringifyJsonAsWritten`. */
  task: Task;
  identity: string;
  place: string;
}

type Columns = Pick<TaskDeclaration, 'fields' | 'inputs'>;

/** Streams the tasks of one file in order, each with an id that no other task in the file has. */
export async function* readTasks(path: string, name: string, declared: Columns): AsyncGenerator<ReadTask> {
  const seen = new Map<string, { identity: string; place: string; copies: number }>();
  for await (const row of readRows(path, name)) {
    // Later rows may lack an optional column, but if the first does, its name is more likely misspelt.
    if (seen.size === 0)
      for (const column of [declared.fields?.id, declared.fields?.answer]) if (column) requireColumn(column, row);
    const read = toTask(row, declared);
    const earlier = seen.get(read.task.id);
    if (!earlier) {
      seen.set(read.task.id, { identity: read.identity, place: read.place, copies: 1 });
    } else if (earlier.identity === read.identity) {
      earlier.copies += 1;
      read.task.id = `${read.task.id}#${earlier.copies}`;
    } else {
      throw new TrainplaneError(
        'invalid_input',
        `${read.place}: the id "${read.task.id}" already names another task, at ${earlier.place}. ` +
          'Give each its own id, or remove the ids to have them derived.',
      );
    }
    yield read;
  }
  if (seen.size === 0) throw new TrainplaneError('invalid_input', `${name} has no tasks. Add at least one.`);
}

function toTask(row: Row, { fields, inputs = [] }: Columns): ReadTask {
  const promptColumn = columnFor('prompt', row, fields);
  if (promptColumn === undefined) {
    throw new TrainplaneError(
      'invalid_input',
      `${row.place}: no prompt among the columns ${Object.keys(row.columns).join(', ')}. ` +
        'Name its column under "tasks" in environment.yaml, as in "fields: {prompt: text}".',
    );
  }
  const [id, answer, solution] = (['id', 'answer', 'solution'] as const).map((field) => {
    const column = columnFor(field, row, fields);
    return column === undefined ? undefined : (row.columns[column] ?? undefined);
  });
  const { prompt, reply } = readPrompt(row, promptColumn);
  const identity = identityOf(
    prompt,
    inputs.map((input) => row.columns[requireColumn(input, row)]),
  );
  if (isJsonObject(id) || Array.isArray(id)) {
    throw new TrainplaneError('invalid_input', `${row.place}: an id must be text or a number.`);
  }
  const taskId = String(id ?? '') || identity.slice(0, 16);
  return {
    task: { ...row.columns, id: taskId, prompt, answer: answer ?? reply, solution },
    identity,
    place: row.place,
  };
}

function readPrompt({ columns, place }: Row, column: string): { prompt: Task['prompt']; reply?: string } {
  const value = columns[column];
  if (typeof value === 'string' && value.trim()) return { prompt: value };
  if (Array.isArray(value) && value.every(isChatMessage)) {
    // A chat that ends with the assistant's turn has its answer in it, which the policy must not see.
    const question = value.slice(0, value.findLastIndex(({ role }) => role !== 'assistant') + 1);
    const reply = question.length < value.length ? textOf(value.at(-1)?.content) : undefined;
    if (question.length > 0) return { prompt: question, reply };
  }
  throw new TrainplaneError(
    'invalid_input',
    `${place}: "${column}" must be text that is not empty, or a list of {"role", "content"} messages.`,
  );
}

function isChatMessage(value: unknown): value is ChatMessage {
  return isJsonObject(value) && typeof value.role === 'string';
}
