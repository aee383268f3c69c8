import { TrainplaneError } from '../contract/errors.ts';
import type { TaskDeclaration } from '../contract/manifest.ts';
import { suggestion } from '../contract/spelling.ts';
import type { Row } from './rows.ts';

const USUAL_NAMES = {
  id: ['id', 'task_id', 'uid'],
  prompt: ['prompt', 'question', 'problem', 'messages', 'instruction', 'input', 'query'],
  answer: ['answer', 'expected_answer', 'ground_truth', 'final_answer', 'target', 'expected', 'label', 'output'],
  solution: ['solution'],
};

export type Field = keyof typeof USUAL_NAMES;

/** The row's column for a field: the one that the manifest names, or else the one with a usual name. */
export function columnFor(field: Field, row: Row, declared: TaskDeclaration['fields']): string | undefined {
  const name = declared?.[field];
  if (name !== undefined) return field === 'prompt' ? requireColumn(name, row) : findColumn(name, row);

  const taken = Object.values(declared ?? {}).map(plainName);
  const candidates = Object.keys(row.columns).filter(
    (column) => USUAL_NAMES[field].includes(plainName(column)) && !taken.includes(plainName(column)),
  );
  const namesakes = candidates.filter((column) => plainName(column) === field);
  const [column, rival] = namesakes.length > 0 ? namesakes : candidates;
  if (rival) {
    throw new TrainplaneError(
      'invalid_input',
      `${row.place}: the ${field} could be any of ${candidates.join(', ')}. ` +
        `Say which under "tasks" in environment.yaml, as in "fields: {${field}: ${column}}".`,
    );
  }
  return column;
}

export function isUsualPromptColumn(name: string): boolean {
  return USUAL_NAMES.prompt.includes(plainName(name));
}

export function requireColumn(name: string, row: Row): string {
  const column = findColumn(name, row);
  if (column !== undefined) return column;
  throw new TrainplaneError(
    'invalid_input',
    `${row.place}: there is no column "${name}", which environment.yaml names. ` +
      suggestion(name, Object.keys(row.columns)),
  );
}

export function findColumn(name: string, { columns }: Pick<Row, 'columns'>): string | undefined {
  return Object.hasOwn(columns, name)
    ? name
    : Object.keys(columns).find((column) => plainName(column) === plainName(name));
}

export function plainName(column: string): string {
  return column
    .trim()
    .toLowerCase()
    .replace(/[\s-]+/g, '_');
}
