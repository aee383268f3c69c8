// Which of a row's columns look like parts of its question.
import { isJsonObject, type JsonObject } from '../../contract/json.ts';
import { isChat } from './chat.ts';
import { isBlank, valueAt } from './columns.ts';
import { givesAwayAnswer, isOptionListName, mayBeQuestionName, optionColumnsAmong, placeOf } from './names.ts';

export interface QuestionColumns {
  texts: string[];
  /** Each is what `choices` could be: one column with a list, or several with one option each. */
  options: string[][];
}

/** It goes by names and shapes, so rows that are alike in those have the same. */
export function questionColumnsOf(columns: JsonObject): QuestionColumns {
  const names = withNested(columns);
  const firstQuestion = names.findIndex((name) => placeOf(name) === 'question');
  // A "text" after the question is as often a model's reply, or the whole example with its answer.
  const isPassage = (name: string, index: number) => name.toLowerCase() === 'text' && index < firstQuestion;
  const lists = names.filter((name) => isOptionListName(name) || isLetteredList(valueAt(name, columns)));
  const options = [...lists.map((name) => [name]), optionColumnsAmong(names)].filter(({ length }) => length > 0);
  return { texts: names.filter((name, index) => placeOf(name) || isPassage(name, index)), options };
}

/** The column that holds the question, where none has a usual name. It is never one that may give the answer away. */
export function likelyPromptOf(columns: JsonObject): string | undefined {
  const names = withNested(columns).filter((name) => {
    const value = valueAt(name, columns);
    return ((typeof value === 'string' && !isBlank(value)) || isChat(value)) && !givesAwayAnswer(name);
  });
  const saying = (shape: RegExp) => (name: string) => shape.test(String(valueAt(name, columns)));
  const lengthOf = (name: string) => String(valueAt(name, columns)).length;
  const [longestPart] = names.filter(placeOf).sort((a, b) => lengthOf(b) - lengthOf(a));
  const tests = [
    (name: string) => placeOf(name) === 'question',
    mayBeQuestionName,
    (name: string) => name === longestPart,
    (name: string) => isChat(valueAt(name, columns)),
    saying(/[?？]\s*$/),
    saying(/\S\s+\S|[^\0-\x7f]{4}/),
  ];
  return tests.flatMap((test) => names.filter(test))[0];
}

/** ARC has its question as {stem, choices}. Such an object stands for its members. */
function withNested(columns: JsonObject): string[] {
  return Object.entries(columns).flatMap(([name, value]) =>
    isJsonObject(value) && (placeOf(name) === 'question' || name === 'data')
      ? Object.keys(value).map((inner) => `${name}.${inner}`)
      : name,
  );
}

function isLetteredList(value: unknown): boolean {
  return Array.isArray(value) && /^\(?A[).]/.test(String(value[0])) && /^\(?B[).]/.test(String(value[1]));
}
