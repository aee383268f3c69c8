// Guesses the keys under "tasks" for a file, from its first rows. `tp env init --from` writes them down for its user to see.
import { isJsonObject, type JsonObject } from '../../contract/json.ts';
import { areOptions } from '../choices/options.ts';
import { isChat } from '../columns/chat.ts';
import { type Declared, GYM_PROMPT, isBlank, isUsualPromptColumn, mayHold, valueAt } from '../columns/columns.ts';
import { placeholders } from '../columns/manifest-lines.ts';
import { inReadingOrder, likelyAnswerAmong, mayBeQuestionName, placeOf } from '../columns/names.ts';
import { likelyPromptOf, questionColumnsOf } from '../columns/question-columns.ts';
import type { Row } from '../columns/row.ts';
import { NoHeader } from '../rows/headless.ts';
import { readRows } from '../rows/read-rows.ts';

const ROWS_TO_JUDGE_BY = 1000;
/** Where DROP, SQuAD and TriviaQA keep the texts of an answer that is an object. */
const ANSWER_MEMBERS = ['spans', 'text', 'aliases', 'value'];

export interface Guess {
  declared: Declared;
  /** The names of the columns that are not always empty. */
  columns: string[];
  answerColumn?: string;
  /** The columns with options that `choices` cannot read, which the template serves as they are. */
  optionTexts: string[];
}

export async function guessDeclaration(path: string, name: string, declared: Declared = {}): Promise<Guess> {
  const rows: Row[] = [];
  try {
    for await (const row of readRows(path, name, declared, () => {})) if (rows.push(row) >= ROWS_TO_JUDGE_BY) break;
  } catch (error) {
    if (!(error instanceof NoHeader)) throw error;
    return guessDeclaration(path, name, { ...declared, columns: error.columns });
  }
  const example = exampleOf(rows);
  const { texts, options } = questionColumnsOf(example);
  const choices = options.find((names) => rows.some((row) => areOptions(row, names)));
  const others = Object.keys(example).filter((column) => !choices?.includes(column));
  const answerColumn = answerAmong(others, example);
  const optionTexts = options.flat().filter((column) => !choices && typeof example[column] === 'string');
  const { prompt, promptColumn } = promptFrom([...texts, ...optionTexts], example, rows);
  const isObvious = answerColumn && mayHold('answer', answerColumn, {}) && !hasRival(answerColumn, rows);
  const fields = { prompt: promptColumn, answer: isObvious ? undefined : answerColumn };
  return {
    declared: { ...declared, prompt, choices, fields: (fields.prompt ?? fields.answer) ? fields : undefined },
    columns: Object.keys(example),
    answerColumn,
    optionTexts,
  };
}

/** One row with the first value of each column that has any. */
function exampleOf(rows: Row[]): JsonObject {
  const names = new Set(rows.flatMap(({ columns }) => Object.keys(columns)));
  const filled = [...names].map((name) => [name, rows.find(({ columns }) => !isBlank(columns[name]))?.columns[name]]);
  return Object.fromEntries(filled.filter(([, value]) => value !== undefined));
}

function promptFrom(texts: string[], example: JsonObject, rows: Row[]): { prompt?: string; promptColumn?: string } {
  if (valueAt(GYM_PROMPT, example) !== undefined) return {};
  const chat = Object.keys(example).find((column) => isUsualPromptColumn(column) && holdsChat(example[column]));
  const main = chat ?? likelyPromptOf(example);
  // Where a table's names say nothing, they may be its first task. Reading the tasks then asks which it is.
  if (!main || (rows[0]?.headerLine && !chat && !placeOf(main) && !mayBeQuestionName(main))) return {};
  const textIn = (row: Row, column: string) => String(valueAt(column, row.columns) ?? '').toLowerCase();
  const isWithin = (inner: string, outer: string) =>
    [inner, outer].every((column) => typeof valueAt(column, example) === 'string') &&
    rows.every((row) => textIn(row, outer).includes(textIn(row, inner)));
  // HellaSwag has its text whole and in two halves, and it is served once.
  const kept = new Set(chat ? [main] : [...texts, main]);
  for (const column of [...texts.filter((one) => one !== main), main])
    if ([...kept].some((other) => other !== column && isWithin(column, other))) kept.delete(column);
  const parts = inReadingOrder([...kept]);
  if (parts.length > 1) return { prompt: placeholders(parts) };
  const usual = Object.keys(rows[0]?.columns ?? {}).filter(isUsualPromptColumn);
  return usual.length === 1 && usual[0] === parts[0] ? {} : { promptColumn: parts[0] };
}

/** ShareGPT's turns and a table's JSON count too. */
function holdsChat(value: unknown): boolean {
  if (typeof value === 'string') return /^\s*\[\s*\{\s*["'](?:role|content|from)["']/.test(value);
  return isChat(value) || (Array.isArray(value) && isJsonObject(value[0]) && 'from' in value[0]);
}

function answerAmong(columns: string[], example: JsonObject): string | undefined {
  if (valueAt('reward_model.ground_truth', example) !== undefined) return undefined;
  const usual = columns.filter((column) => mayHold('answer', column, {}));
  // Beside any other answer, "output" is more likely what some model said.
  const sure = usual.filter((column) => column.toLowerCase() !== 'output');
  const column =
    sure.find((one) => one.toLowerCase() === 'answer') ?? sure[0] ?? likelyAnswerAmong(columns) ?? usual[0];
  const value = column && example[column];
  const member = isJsonObject(value) && ANSWER_MEMBERS.find((key) => key in value);
  return member ? `${column}.${member}` : column;
}

function hasRival(column: string, [first]: Row[]): boolean {
  if (column.toLowerCase() === 'answer') return false;
  return Object.keys(first?.columns ?? {}).some((other) => other !== column && mayHold('answer', other, {}));
}
