// A multiple-choice task's options, from whichever shape its file has them in.
import { TrainplaneError } from '../../contract/errors.ts';
import { isJsonObject, type JsonObject, parseJsonAsWritten } from '../../contract/json.ts';
import { isBlank, requireColumn, valueAt } from '../columns/columns.ts';
import type { Row } from '../columns/row.ts';
import { requireShape } from '../formats/text.ts';

export interface Option {
  /** Without a letter of its own. */
  text: string;
  written: string;
  /** What the file calls it: its label, its key or its column. */
  label?: string;
}

type Labelled = [label: unknown, value: unknown];

const MOST_OPTIONS = 26;
/** "(A) ", "A) ", "A. " or "A、". A small letter needs a bracket or a space, since "a:b" is a ratio. */
const OWN_LETTER =
  /^\s*(?:[(（[]\s*([A-Za-z])\s*[)）\]][.:]?|([A-Za-z])\s?[)）]|([A-Z])[.:．：、]|([a-z])[.:]\s)\s*(?=\S)/;
const BRACKETED_LETTER = /^\s*[(（]?([A-Z])[)）]\s*(?=\S)/;

export function letterOf(index: number): string {
  return String.fromCharCode(65 + index);
}

/** `names` is the manifest's `choices`. */
export function readOptions(row: Row, names: string[]): Option[] {
  const refuse = (problem: string) => new TrainplaneError('invalid_input', `${row.place}: ${problem}`);
  const cells = names.map((name): Labelled => [name, valueAt(requireColumn(name, row, '"choices"'), row.columns)]);
  const listed = names.length > 1 ? cells : itemsOf(fromCell(cells[0]?.[1], row));
  if (!listed?.every(([, value]) => typeof value !== 'object' || !(Array.isArray(value) || isJsonObject(value)))) {
    throw refuse(
      `${names.map((name) => `"${name}"`).join(', ')} must be a list of texts or of {"label", "text"}, in JSON, ` +
        'or a column for each option. Options that are already one text can go in the "prompt" template.',
    );
  }
  // A table is as wide as the task that has the most options.
  const filled = listed.slice(0, listed.findLastIndex(([, value]) => !isBlank(value)) + 1);
  if (filled.length < 2 || filled.length > MOST_OPTIONS)
    throw refuse(`a task needs 2 to ${MOST_OPTIONS} options, and this has ${filled.length}. Correct it, or remove it.`);
  const written = filled.map(([, value]) => String(value ?? ''));
  const shuffled = shuffledLetters(written);
  const texts = shuffled
    ? written.map((text) => text.replace(BRACKETED_LETTER, ''))
    : withoutOwnLetters(written, Math.floor(written.length / 2) + 1);
  return filled.map(([label], index) => ({
    text: texts[index]?.trim() ?? '',
    written: written[index] ?? '',
    label: shuffled?.[index] ?? (isBlank(label) ? undefined : String(label)),
  }));
}

export function areOptions(row: Row, names: string[]): boolean {
  try {
    return readOptions(row, names).length > 0;
  } catch (error) {
    if (error instanceof TrainplaneError) return false;
    throw error;
  }
}

export function letteredList(options: Option[]): string {
  return options.map(({ text }, index) => `${letterOf(index)}. ${text}`.trimEnd()).join('\n');
}

/** Whether the text has each option after its letter, in order. */
export function listsOptions(text: string, options: Option[]): boolean {
  const squash = (words: string) => words.normalize('NFKC').replace(/[\s()[\].:、*-]+/g, '');
  const squashed = squash(text).toUpperCase();
  let end = 0;
  return options.every((option, index) => {
    const lettered = letterOf(index) + squash(option.text).toUpperCase();
    const start = squashed.indexOf(lettered, end);
    end = start + lettered.length;
    return start >= 0 && new RegExp(`(?<![A-Za-z])${letterOf(index)}\\s?[-).:\\]、）．：]`, 'i').test(text);
  });
}

/** A table holds a list as its JSON. */
function fromCell(value: unknown, { place }: Row): unknown {
  if (typeof value !== 'string' || !/^\s*[[{]/.test(value)) return value;
  requireShape(value, place);
  try {
    return parseJsonAsWritten(value);
  } catch {
    return value;
  }
}

function itemsOf(value: unknown): Labelled[] | undefined {
  if (value === null) return [];
  if (Array.isArray(value)) return value.map((item) => (isJsonObject(item) ? labelled(item) : [undefined, item]));
  if (!isJsonObject(value)) return undefined;
  const [labels, texts] = labelled(value);
  if (Array.isArray(texts)) return texts.map((text, index) => [Array.isArray(labels) ? labels[index] : null, text]);
  return Object.keys(value).every((key) => /^(?:[A-Za-z]|\d\d?)$/.test(key)) ? Object.entries(value) : undefined;
}

function labelled(item: JsonObject): Labelled {
  const text = ['text', 'value', 'content'].find((key) => key in item);
  return [item.label ?? item.key, text ? item[text] : item];
}

/**
 * The options' own letters, if they were put in another order after they were lettered. The answer then goes by those.
 * Only brackets count, since "B. subtilis" and "A. niger" are names.
 */
function shuffledLetters(texts: string[]): string[] | undefined {
  const letters = texts.map((text) => BRACKETED_LETTER.exec(text)?.[1] ?? '');
  const runsFromA = (some: string[]) => some.every((letter, index) => letter === letterOf(index));
  return !runsFromA(letters) && runsFromA(letters.toSorted()) ? letters : undefined;
}

/** Letters count only if they run from A, on at least `least` options. Some files have them twice, as in "A)A)5". */
function withoutOwnLetters(texts: string[], least: number): string[] {
  const bare = texts.map((text, index) => {
    const [prefix = '', ...letters] = OWN_LETTER.exec(text) ?? [];
    return letters.join('').toUpperCase() === letterOf(index) ? text.slice(prefix.length) : text;
  });
  const changed = bare.filter((text, index) => text !== texts[index]).length;
  return changed >= least ? withoutOwnLetters(bare, texts.length) : texts;
}
