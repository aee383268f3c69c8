// The ways in which other content may hold a task that was put together from columns. None needs the template's words.
import type { JsonObject } from '../../contract/json.ts';
import { publicTask, type Task, textOf } from '../../contract/task.ts';
import { letterOf, type Option } from '../choices/options.ts';
import { type Declared, findColumn, valueAt } from '../columns/columns.ts';
import { isTopicName } from '../columns/names.ts';
import type { Question } from '../questions/question.ts';
import { type Candidate, candidate, inputOf, isDistinctive, turnsOf } from './candidates.ts';
import { columnTag, spellingOf } from './marks.ts';

export interface ComposedTask {
  task: Task;
  question: Question;
}

/** Such a question says little without its options, and other sets ask it of other options. */
const POINTS_AT_OPTIONS =
  /\bthe following\b|\bof these\b|\b(?:which|choose|select|pick)\b.*\b(?:statement|sentence|option|answer|one|true|false|correct)s?\b|下列|以下|下面|正确的|错误的/i;
const LONGEST_STOCK_QUESTION = { latin: 80, chinese: 20 };
const LETTERINGS = [
  (letter: string) => `${letter}.`,
  (letter: string) => `${letter})`,
  (letter: string) => `(${letter})`,
];

export function copiesOf(
  { task, question: { parts, options } }: ComposedTask,
  { inputs = [], choices = [] }: Declared,
  isUnique: (one: Candidate) => boolean,
): Candidate[][] {
  const row = { ...task, prompt: task.original_prompt };
  const questions = questionsOf(withoutTopics(parts, isUnique), row, options.length > 0);
  const own = questions[0]?.filter(isUnique) ?? [];
  let copies = questions;
  if (options.length > 0 && !own.some(isLong)) {
    const listings = [...listingsOf(options), ...cellOf(choices, row)];
    copies = questions.flatMap((question) => listings.map((listing) => [...question, ...listing]));
    // A row satisfies an empty part by lacking its column, so a row that has other options is no copy.
    const noOptions = candidate('given', '', columnTag(choices[0] ?? ''));
    if (own.some(isSpecific)) copies.push(...questions.map((question) => [...question, noOptions]));
  }
  // Values as short as a number can be found only within the words that they were served in.
  const served = turnsOf(publicTask(task).messages.filter(({ role }) => role === 'user'));
  const given = inputs.flatMap((name) => inputOf(task, name));
  return [...copies, served].map((copy) => [...copy, ...given]);
}

/** A copy may lack a column such as `subject`, unless nothing else tells the task from the others of its split. */
function withoutTopics(parts: Question['parts'], isUnique: (one: Candidate) => boolean): Question['parts'] {
  const others = parts.filter(({ column }) => !isTopicName(column));
  if (others.length === 0 || others.length === parts.length) return parts;
  const unique = parts.filter(({ value }) => isUnique(candidate('asked', textOf(value))));
  return others.some((part) => unique.includes(part))
    ? others
    : parts.filter((part) => others.includes(part) || unique.includes(part));
}

/** The question as separate values, as one text if there are several, and with its lists and objects as the row has them. */
function questionsOf(parts: Question['parts'], row: JsonObject, hasOptions: boolean): Candidate[][] {
  const apart = (some: Question['parts']) =>
    some.flatMap(({ column, value }) => {
      if (typeof value !== 'string') return turnsOf(value);
      const asked = candidate('asked', value);
      // A value such as 17 could be any row's id or answer, so it counts in a column of its own name.
      return isDistinctive(asked) || (hasOptions && parts.length === 1)
        ? asked
        : candidate('given', value, columnTag(column));
    });
  const joined = candidate('asked', parts.map(({ value }) => textOf(value)).join('\n'));
  const stored = parts.map((part) => {
    const cell = valueAt(part.column, row);
    return typeof part.value === 'string' && typeof cell === 'object' ? { ...part, value: spellingOf(cell) } : part;
  });
  return [
    apart(parts),
    ...(parts.length > 1 && isDistinctive(joined) ? [[joined]] : []),
    ...(stored.some((part) => !parts.includes(part)) ? [apart(stored)] : []),
  ];
}

/** Numbers in a list and JSON in a table's cell are not searched one by one, so the options count as one value too. */
function cellOf([name, ...others]: string[], row: JsonObject): Candidate[][] {
  if (name === undefined || others.length > 0) return [];
  return [[candidate('given', spellingOf(valueAt(findColumn(name, row) ?? name, row)))]];
}

/** The options as separate values, with and without letters of their own, and as one lettered text. */
function listingsOf(options: Option[]): Candidate[][] {
  const apart = (texts: string[]) => texts.filter((text) => text.trim()).map((text) => candidate('given', text));
  const lettered = LETTERINGS.map((mark) => options.map(({ text }, index) => `${mark(letterOf(index))} ${text}`));
  return [
    apart(options.map(({ text }) => text)),
    ...(options.some(({ text, written }) => text !== written) ? [apart(options.map(({ written }) => written))] : []),
    ...lettered.flatMap((lines) => [apart(lines), apart([lines.join('\n')])]),
  ];
}

function isLong({ text }: Candidate): boolean {
  return text.length > LONGEST_STOCK_QUESTION[/\p{sc=Han}/u.test(text) ? 'chinese' : 'latin'];
}

function isSpecific(one: Candidate): boolean {
  return isDistinctive(one) && !POINTS_AT_OPTIONS.test(one.text);
}
