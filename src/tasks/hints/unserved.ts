import { isJsonObject } from '../../contract/json.ts';
import { parseTemplate } from '../../contract/prompt-template.ts';
import { publicTask, textOf } from '../../contract/task.ts';
import { isChat } from '../chat.ts';
import { areOptions } from '../choices/options.ts';
import { type Declared, isAmong, valueAt } from '../columns.ts';
import type { ReadTask } from '../read-tasks.ts';
import { choicesLine, listLine, placeholders, promptLine, underTasks } from './lines.ts';
import { inReadingOrder, placeOf } from './names.ts';
import { type QuestionColumns, questionColumnsOf } from './question-columns.ts';

interface Finding {
  columns: string[];
  isOptions: boolean;
  first: string;
  others: number;
}

/** Finds the columns that look like part of the question, and whose text the policy is not shown. */
export class UnservedColumns {
  readonly #declared: Declared;
  readonly #meant: string[];
  readonly #findings = new Map<string, Finding>();
  #layout = { key: '', suspects: { texts: [], options: [] } as QuestionColumns };
  #template: string | undefined;
  #hasChat = false;

  /** `meant` are further columns that are known to reach the policy by another way, or to be kept from it. */
  constructor(declared: Declared, meant: string[] = []) {
    const { hidden = [], choices = [], prompt = '', fields } = declared;
    this.#declared = declared;
    this.#meant = [...meant, ...hidden, ...choices, ...parseTemplate(prompt).columns];
    this.#meant.push(...[fields?.id, fields?.answer, fields?.solution].flatMap((name) => name ?? []));
  }

  inspect({ row, question, task, place }: ReadTask): void {
    const key = Object.keys(row.columns).join('\n');
    if (key !== this.#layout.key) this.#layout = { key, suspects: questionColumnsOf(row.columns) };
    const { texts, options } = this.#layout.suspects;
    let shown: string | undefined;
    const isShown = (text: string) => {
      shown ??= squashed(
        publicTask(task)
          .messages.flatMap(({ content }) => textOf(content))
          .join(''),
      );
      return shown.includes(squashed(text));
    };
    for (const columns of [...texts.map((column) => [column]), ...options]) {
      const [first = ''] = columns;
      if (question.parts.some(({ column }) => column === first) || columns.every((one) => this.#isMeant(one))) continue;
      const values = columns.map((column) => valueAt(column, row.columns));
      const isOptions = options.includes(columns);
      if (values.flatMap(textsIn).every((text) => isShown(isOptions ? text.replace(OWN_LETTER, '') : text))) continue;
      this.#note(columns, isOptions && areOptions(row, columns), place);
      this.#hasChat ||= question.parts.some(({ value }) => typeof value !== 'string');
      this.#template ??= this.#declared.prompt ?? placeholders(question.parts.map(({ column }) => column));
    }
  }

  get columns(): string[] {
    return [...this.#findings.values()].flatMap(({ columns }) => columns);
  }

  /** One for each column, or for each set of columns that are a task's options. */
  warnings(): string[] {
    return [...this.#findings.values()].map(({ columns, isOptions, first, others }) => {
      const names = columns.map((column) => `"${column}"`).join(', ');
      const [subject, it] = columns.length > 1 ? [`columns ${names} look`, 'them'] : [`column ${names} looks`, 'it'];
      const hidden = listLine('hidden', [...(this.#declared.hidden ?? []), ...columns]);
      const remedy =
        isOptions || !this.#hasChat
          ? `To serve ${it}, ${underTasks([isOptions ? choicesLine(columns) : promptLine(this.#fullTemplate())])}`
          : `To serve ${it}, put the text in the chat's messages.`;
      return (
        `${first}${others ? ` and ${others} more` : ''}: the ${subject} like part of the question, but the policy ` +
        `will not see ${it}. If that is meant, write "${hidden}". ${remedy}`
      );
    });
  }

  #isMeant(column: string): boolean {
    const isWithin = (inner: string, outer: string) => inner.startsWith(`${outer}.`);
    return isAmong(column, this.#meant) || this.#meant.some((one) => isWithin(one, column) || isWithin(column, one));
  }

  #note(columns: string[], isOptions: boolean, place: string): void {
    const seen = this.#findings.get(columns.join('\n'));
    if (seen) seen.others += 1;
    else this.#findings.set(columns.join('\n'), { columns, isOptions, first: place, others: 0 });
  }

  /** Every warning gives the same template, which serves all the columns. */
  #fullTemplate(): string {
    const missing = inReadingOrder([...this.#findings.values()].flatMap((one) => (one.isOptions ? [] : one.columns)));
    const before = missing.filter((column) => ['setting', 'question'].includes(placeOf(column) ?? ''));
    const after = missing.filter((column) => !before.includes(column));
    return [placeholders(before), this.#template?.trimEnd(), placeholders(after)].filter(Boolean).join('\n\n');
  }
}

const OWN_LETTER = /^\(?[A-Z][).:]/;

function squashed(text: string): string {
  return text.toLowerCase().replace(/\s+/g, '');
}

function textsIn(value: unknown): string[] {
  if (isChat(value)) return value.filter(({ role }) => role !== 'assistant').map(({ content }) => textOf(content));
  if (Array.isArray(value)) return value.flatMap(textsIn);
  if (isJsonObject(value)) return textsIn(value.text ?? Object.values(value));
  return value === undefined || value === null || typeof value === 'boolean' ? [] : [String(value)];
}
