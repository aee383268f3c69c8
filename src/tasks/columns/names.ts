// What the names that benchmarks give their columns suggest. A task is never read by these without a word to the author.
import { plainName } from './plain-name.ts';

const anyOf = (names: string) => new RegExp(`^(?:${names.trim().split(/\s+/).join('|')})$`);
const SUFFIX = '(?:s|_?\\d|_[ab]|_text|_stem|_statement|_content|_body)?';

/** What a question is about, which is served before it. */
const SETTING = anyOf(`
  (?:(?!answer|gold|solution|explanation|rationale|original|model)[a-z]+_)?(?:context|passage|paragraph|story|article)${SUFFIX}
  (?:body|ctx|premise|background|scenario|situation|narrative|vignette|document|excerpt|stimulus|preamble)${SUFFIX}
  system(?:_prompt|_message)? table dialog(?:ue)? pre_text post_text 材料 背景 文章 上下文 段落`);
const QUESTION = anyOf(`(?:prompt|question|problem|instruction|query|stem)${SUFFIX} 问题 题目 题干 問題 질문 문제`);
/** What completes a question, which is served after it. */
const SEQUEL = anyOf(`(?:input|hypothesis|sentence)${SUFFIX} starter_code`);
/** These may be the question where nothing else is, and are as often something else. */
const MAYBE_QUESTION = anyOf('text q task goal statement claim description content');

const OPTION_LIST = anyOf(`
  (?:answer_?)?(?:choices|options) option endings candidates alternatives (?:mc\\d?|multiple_choice)_(?:targets|options)
  选项 選項`);
const OPTION = /^(option|choice|ending|mc_answer|answer|ans|op|sol|选项|選項|)_?\(?([a-z]|\d\d?)\)?$/;

/** In the order of preference. */
const ANSWERS =
  `answer_?key correct_?(?:answer|option|choice) correct gold_?(?:answer|label)? (?:correct_)?answer_?(?:num|number|index|idx)
  answer_?(?:option|choice|letter)  answers answers_spans targets? labels? cop ans 正确答案 标准答案 正解 정답`
    .split(/\s+/)
    .map(anyOf);

const GIVES_AWAY =
  /solution|rationale|explanation|reason|equation|formula|answer|correct|response|reply|completion|output|target|label|pred|chosen|rejected|code|program|test|proof|(?:^|_)(?:cot|gold|steps|summary|translation)|解|答/;
/** Words about a task, or another wording of it. */
const REMARK =
  /question|problem|prompt|original|analysis|justif|derivation|critique|feedback|rubric|reference|think|thought|trace|generat|comment|licen[cs]e|citation|(?:^|_)(?:exp|support|hints?|notes?|work(?:ing)?)(?:_|$)/;
const TOPIC = anyOf(
  '(?:sub_?)?(?:subject|category|topic|domain|field|discipline) type level grade source title activity_label',
);

export type Place = 'setting' | 'question' | 'sequel';
const PLACES: Place[] = ['setting', 'question', 'sequel'];

/** Where in a prompt the column belongs, if its name says that it is part of a question. */
export function placeOf(column: string): Place | undefined {
  const name = lastName(column);
  return PLACES[[SETTING, QUESTION, SEQUEL].findIndex((names) => names.test(name))];
}

export function inReadingOrder(columns: string[]): string[] {
  const rank = (column: string) => PLACES.indexOf(placeOf(column) ?? 'question');
  return columns.toSorted((a, b) => rank(a) - rank(b));
}

export const mayBeQuestionName = (column: string) => MAYBE_QUESTION.test(lastName(column));
export const isOptionListName = (column: string) => OPTION_LIST.test(lastName(column));
export const givesAwayAnswer = (column: string) => GIVES_AWAY.test(plainName(column));
export const mayBePassageName = (column: string) =>
  !placeOf(column) && !isOptionListName(column) && !givesAwayAnswer(column) && !REMARK.test(plainName(column));
export const isTopicName = (column: string) => TOPIC.test(lastName(column));

/** The columns that hold one option each, such as A, B, C and D, or option1 and option2. */
export function optionColumnsAmong(columns: string[]): string[] {
  const runs = new Map<string, Map<string, string>>();
  for (const column of columns) {
    const [, stem, mark] = OPTION.exec(plainName(column)) ?? [];
    if (stem !== undefined && mark) runs.set(stem, (runs.get(stem) ?? new Map()).set(mark, column));
  }
  const counted = Array.from({ length: 27 }, (_, number) => String(number));
  for (const [stem, run] of runs) {
    // "answer1" and "answer2" are more often two right answers, and "a" and "b" two operands.
    const numbered = ['', 'answer', 'ans'].includes(stem) ? [] : [counted, counted.slice(1)];
    for (const marks of [[...'abcdefghijklmnopqrstuvwxyz'], ...numbered]) {
      const gap = marks.findIndex((mark) => !run.has(mark));
      const found = marks.slice(0, gap < 0 ? undefined : gap).flatMap((mark) => run.get(mark) ?? []);
      if (found.length >= (stem || found.join('') === 'AB' ? 2 : 3)) return found;
    }
  }
  return [];
}

/** The column whose name, though not a usual one, suggests that it holds the answer. */
export function likelyAnswerAmong(columns: string[]): string | undefined {
  const options = optionColumnsAmong(columns);
  const others = columns.filter((column) => !options.includes(column));
  const hasQ = others.some((column) => plainName(column) === 'q');
  return [...ANSWERS, ...(hasQ ? [/^a$/] : [])].flatMap((names) =>
    others.filter((one) => names.test(plainName(one))),
  )[0];
}

function lastName(column: string): string {
  return plainName(column.slice(column.lastIndexOf('.') + 1));
}
