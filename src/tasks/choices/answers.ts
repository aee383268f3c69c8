// An answer names its option by a letter, by its text or by its position. Which it is, only the whole file can show.
import { TrainplaneError } from '../../contract/errors.ts';
import { stringifyJsonAsWritten } from '../../contract/json.ts';
import { ANSWER_FORMS, type AnswerForm } from '../../contract/manifest.ts';
import { letterOf, type Option } from './options.ts';

const WHOLE_NUMBER = /^\d+(?:\.0+)?$/;
const LETTERED = /^[(（[]?([A-Za-z])(?:[)）\].:．：、]\s*(.*))?$/s;
const SEVERAL_LETTERS = /^[A-Z](?:[\s,;、]*[A-Z])+$/;

/** The letters that an answer stands for in one form. There are several if options have the same text. */
const READERS: Record<AnswerForm, (answer: string, options: Option[]) => string[]> = {
  letter(answer, options) {
    const [, letter = answer, rest] = LETTERED.exec(answer) ?? [];
    const labelled = lettersWhere(options, ({ label }) => label?.toUpperCase() === letter.toUpperCase());
    if (labelled.length > 0) return labelled;
    return lettersWhere(
      options,
      ({ text }, index) => letterOf(index) === letter.toUpperCase() && (!rest || rest === text),
    );
  },
  text(answer, options) {
    const same = lettersWhere(options, ({ text, written }) => answer === text || answer === written.trim());
    return same.length > 0 ? same : lettersWhere(options, ({ text }) => answer.toLowerCase() === text.toLowerCase());
  },
  position_from_0: (answer, options) => atPosition(answer, options, 0),
  position_from_1: (answer, options) => atPosition(answer, options, 1),
};

/** Narrows down the forms that a file's answers may be in. */
export class FormEvidence {
  #fitAll: AnswerForm[] = [...ANSWER_FORMS];
  /** In a file that mixes forms: those that no number rules out. */
  #fitNumbers: AnswerForm[] = [...ANSWER_FORMS];

  add(answer: unknown, options: Option[]): void {
    for (const text of textsOf(answer)) {
      const fitting = ANSWER_FORMS.filter((form) => READERS[form](text, options).length > 0);
      // An answer that fits no form says nothing about the others, and is refused in its turn.
      if (fitting.length === 0) continue;
      this.#fitAll = this.#fitAll.filter((form) => fitting.includes(form));
      if (fitting.every(isPosition))
        this.#fitNumbers = this.#fitNumbers.filter((form) => !isPosition(form) || fitting.includes(form));
    }
  }

  get forms(): AnswerForm[] {
    if (this.#fitAll.length === 0) return this.#fitNumbers;
    // A file that labels its options 1 to 4 has said how it counts.
    return this.#fitAll.filter((form) => !(isPosition(form) && this.#fitAll.includes('letter')));
  }
}

/** The answer as its option's letter. A list of answers gives a list, and "A, C" gives "AC". */
export function letterFor(answer: unknown, options: Option[], forms: AnswerForm[], place: string): string | string[] {
  const refuse = (problem: string) =>
    new TrainplaneError(
      'invalid_input',
      `${place}: the answer ${stringifyJsonAsWritten(answer).slice(0, 80)} ${problem}`,
    );
  const letters = textsOf(answer).flatMap((text) => {
    const readings = forms
      .map((form) => ({ form, letters: READERS[form](text, options) }))
      .filter((one) => one.letters.length > 0);
    if (new Set(readings.map((one) => one.letters.join())).size > 1) {
      const lines = readings.map(({ form, letters }) => `\n  answer_form: ${form}  # ${letters.join(' or ')}`);
      throw refuse(
        `could mean more than one option. Write one of these under "tasks" in environment.yaml:${lines.join('')}\n`,
      );
    }
    return readings[0]?.letters ?? severalLetters(text, options) ?? [undefined];
  });
  if (letters.length === 0 || letters.includes(undefined)) throw refuse(misfit(answer, options, forms));
  if (new Set(letters).size < letters.length) throw refuse('names an option twice. Give the right option once.');
  return letters.length === 1 ? String(letters[0]) : letters.map(String);
}

function misfit(answer: unknown, options: Option[], forms: AnswerForm[]): string {
  const isPossiblePosition = WHOLE_NUMBER.test(String(answer)) && Number(answer) <= options.length;
  if (isPossiblePosition && forms.length > 1 && !forms.some(isPosition))
    return 'is a position, but this file has both a 0 and a position past the last from 0. Count them all one way.';
  const form = forms.length === 1 ? `, read as a ${forms[0]?.replaceAll('_', ' ')}` : '';
  return `is none of the ${options.length} options${form}. Give an option's letter, its text or its position.`;
}

function severalLetters(text: string, options: Option[]): string[] | undefined {
  const letters = SEVERAL_LETTERS.test(text) ? (text.match(/[A-Z]/g) ?? []) : [];
  return letters.length > 0 && letters.every((one) => one < letterOf(options.length)) ? [letters.join('')] : undefined;
}

function textsOf(answer: unknown): string[] {
  return [answer].flat().map((one) => String(one).trim());
}

function atPosition(answer: string, options: Option[], first: number): string[] {
  return WHOLE_NUMBER.test(answer) ? lettersWhere(options, (_, index) => index + first === Number(answer)) : [];
}

function lettersWhere(options: Option[], test: (option: Option, index: number) => boolean): string[] {
  return options.flatMap((option, index) => (test(option, index) ? letterOf(index) : []));
}

function isPosition(form: AnswerForm): boolean {
  return form === 'position_from_0' || form === 'position_from_1';
}
