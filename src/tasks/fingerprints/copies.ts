// The ways in which other content may hold a task that was put together from columns. None needs the template's words.
import { publicTask, type Task, textOf } from '../../contract/task.ts';
import { letterOf, type Option } from '../choices/options.ts';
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
  inputs: string[],
  isUnique: (one: Candidate) => boolean,
): Candidate[][] {
  const questions = questionsOf(parts, options.length > 0);
  const needsOptions = options.length > 0 && !questions[0]?.some((one) => isSpecific(one) && isUnique(one));
  const copies = needsOptions
    ? questions.flatMap((question) => listingsOf(options).map((listing) => [...question, ...listing]))
    : questions;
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

function isSpecific(one: Candidate): boolean {
  const longest = LONGEST_STOCK_QUESTION[/\p{sc=Han}/u.test(one.text) ? 'chinese' : 'latin'];
  return isDistinctive(one) && (one.text.length > longest || !POINTS_AT_OPTIONS.test(one.text));
}
