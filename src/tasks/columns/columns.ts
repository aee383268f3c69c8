import { TrainplaneError } from '../../contract/errors.ts';
import { isJsonObject, type JsonObject } from '../../contract/json.ts';
import type { TaskDeclaration } from '../../contract/manifest.ts';
import { parseTemplate } from '../../contract/prompt-template.ts';
import { suggestion } from '../../text/spelling.ts';
import { fieldsLine, placeholders, promptLine } from './manifest-lines.ts';
import { inReadingOrder } from './names.ts';
import { plainName } from './plain-name.ts';
import type { Row } from './row.ts';

export type Declared = Omit<TaskDeclaration, 'train' | 'eval'>;

const USUAL_NAMES = {
  id: ['id', 'task_id', 'uid'],
  prompt: [
    'prompt',
    'question',
    'problem',
    'messages',
    'conversations',
    'instruction',
    'input',
    'query',
    '问题',
    '题目',
  ],
  answer: [
    'answer',
    'expected_answer',
    'ground_truth',
    'final_answer',
    'target',
    'expected',
    'label',
    'output',
    '答案',
  ],
  solution: ['solution'],
};

export type Field = keyof typeof USUAL_NAMES;

export const GYM_REQUEST = 'responses_create_params';
export const GYM_PROMPT = `${GYM_REQUEST}.input`;

/** Where NeMo Gym and verl look, whatever else a row has. */
const FRAMEWORK_PATHS: Partial<Record<Field, string>> = { prompt: GYM_PROMPT, answer: 'reward_model.ground_truth' };

/** The row's column for a field: the one that the manifest names, or else the one with a usual name. */
export function columnFor(field: Field, row: Row, declared: Declared): string | undefined {
  const name = declared.fields?.[field];
  if (name !== undefined) return field === 'prompt' ? requireColumn(name, row) : findColumn(name, row.columns);
  const path = FRAMEWORK_PATHS[field];
  if (path && valueAt(path, row.columns) !== undefined) return path;

  const candidates = candidatesFor(field, row, declared);
  const namesakes = candidates.filter((column) => plainName(column) === field);
  const [column, rival] = namesakes.length > 0 ? namesakes : candidates;
  if (field === 'answer' && column && isBlank(row.columns[column])) {
    // AGIEval has both "answer" and "label", and leaves one of them null.
    const [filled, another] = candidates.filter((one) => !isBlank(row.columns[one]));
    if (filled && !another) return filled;
  }
  if (rival) {
    const both = `\nOr serve them together:\n  ${promptLine(placeholders(inReadingOrder(candidates)))}\n`;
    throw new TrainplaneError(
      'invalid_input',
      `${row.place}: the ${field} could be any of ${candidates.join(', ')}. ` +
        `Say which under "tasks" in environment.yaml, as in "${fieldsLine(declared.fields, field, column ?? rival)}".` +
        (field === 'prompt' ? both : ''),
    );
  }
  return column;
}

function candidatesFor(field: Field, { columns }: Row, { fields = {}, hidden = [] }: Declared): string[] {
  // A prefix is often the prompt itself.
  const { prefix: _, ...exclusive } = fields;
  const taken = [...Object.values(exclusive), ...(field === 'prompt' ? hidden : [])];
  return Object.keys(columns).filter(
    (column) => USUAL_NAMES[field].includes(plainName(column)) && !isAmong(column, taken),
  );
}

export function isAmong(column: string, names: string[]): boolean {
  return names.some((name) => plainName(name) === plainName(column));
}

export function isBlank(value: unknown): boolean {
  return value === undefined || value === null || (typeof value === 'string' && !value.trim());
}

export function isUsualPromptColumn(name: string): boolean {
  return name === GYM_REQUEST || USUAL_NAMES.prompt.includes(plainName(name));
}

/** Whether a field may come from the column, as far as its name tells. */
export function mayHold(field: Field, column: string, { fields, prompt }: Declared): boolean {
  if (field === 'prompt' && prompt !== undefined && isAmong(column, parseTemplate(prompt).columns)) return true;
  const name = fields?.[field];
  if (name !== undefined) return plainName(name) === plainName(column);
  return field === 'prompt' ? isUsualPromptColumn(column) : USUAL_NAMES[field].includes(plainName(column));
}

/** `namedBy` is the part of the manifest that names it. */
export function requireColumn(name: string, row: Row, namedBy = 'environment.yaml'): string {
  const column = findColumn(name, row.columns);
  if (column !== undefined) return column;
  const known = Object.entries(row.columns).flatMap(([key, value]) => [
    key,
    ...(isJsonObject(value) ? Object.keys(value).map((inner) => `${key}.${inner}`) : []),
  ]);
  throw new TrainplaneError(
    'invalid_input',
    `${row.place}: there is no column "${name}", which ${namedBy} names. ${suggestion(name, known)}`,
  );
}

export function findColumn(name: string, columns: JsonObject): string | undefined {
  if (valueAt(name, columns) !== undefined) return name;
  return Object.keys(columns).find((column) => plainName(column) === plainName(name));
}

/** A column's value. Dots in its name may lead into nested objects. */
export function valueAt(column: string, columns: unknown): unknown {
  if (!isJsonObject(columns)) return undefined;
  if (Object.hasOwn(columns, column)) return columns[column];
  const dot = column.indexOf('.');
  return dot < 0 ? undefined : valueAt(column.slice(dot + 1), columns[column.slice(0, dot)]);
}
