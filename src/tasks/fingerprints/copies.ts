// The ways in which other content may hold a task that was put together from columns. None needs the template's words.
import { publicTask, type Task, textOf } from '../../contract/task.ts';
import { letterOf, type Option } from '../choices/options.ts';
import type { Declared } from '../columns.ts';
import { isTopicName } from '../hints/names.ts';
import type { Question } from '../question.ts';
import { type Candidate, candidate, inputOf, isDistinctive, turnsOf } from './candidates.ts';
import { columnTag } from './marks.ts';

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
  const questions = questionsOf(parts, options.length > 0);
  const own = questions[0]?.filter(isUnique) ?? [];
  let copies = questions;
  if (options.length > 0 && !own.some(isLong)) {
    copies = questions.flatMap((question) => listingsOf(options).map((listing) => [...question, ...listing]));
    // A row satisfies an empty part by lacking its column, so a row that has other options is no copy.
    const noOptions = candidate('given', '', columnTag(choices[0] ?? ''));
    if (own.some(isSpecific)) copies.push(...questions.map((question) => [...question, noOptions]));
  }
  // Values as short as a number can be found only within the words that they were served in.
  const served = turnsOf(publicTask(task).messages.filter(({ role }) => role === 'user'));
  const given = inputs.flatMap((name) => inputOf(task, name));
  return [...copies, served].map((copy) => [...copy, ...given]);
}

/** The question as separate values, and as one text if there are several. */
function questionsOf(parts: Question['parts'], hasOptions: boolean): Candidate[][] {
  const telling = parts.filter(({ column }) => !isTopicName(column));
  const kept = telling.length > 0 ? telling : parts;
  const apart = kept.flatMap(({ column, value }) => {
    if (typeof value !== 'string') return turnsOf(value);
    const asked = candidate('asked', value);
    // A value such as 17 could be any row's id or answer, so it counts in a column of its own name.
    return isDistinctive(asked) || (hasOptions && kept.length === 1)
      ? asked
      : candidate('given', value, columnTag(column));
  });
  const joined = candidate('asked', kept.map(({ value }) => textOf(value)).join('\n'));
  return kept.length > 1 && isDistinctive(joined) ? [apart, [joined]] : [apart];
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
