import { isJsonObject, type JsonObject } from '../../contract/json.ts';
import { parseTemplate } from '../../contract/prompt-template.ts';
import { publicTask, textOf } from '../../contract/task.ts';
import { areOptions } from '../choices/options.ts';
import { isChat } from '../columns/chat.ts';
import { type Declared, isAmong, mayHold, valueAt } from '../columns/columns.ts';
import { choicesLine, listLine, placeholders, promptLine, underTasks } from '../columns/manifest-lines.ts';
import { inReadingOrder, placeOf } from '../columns/names.ts';
import { type QuestionColumns, questionColumnsOf } from '../columns/question-columns.ts';
import type { Row } from '../columns/row.ts';
import type { ReadTask } from '../read-tasks.ts';
import { passagesAmong, possiblePassages } from './passages.ts';

/** A `passage` is known by its text alone. `raw options` cannot be served as they are, and may mark the right one. */
type Kind = 'text' | 'passage' | 'options' | 'raw options';

export interface OtherUses {
  /** Further columns that are known to reach the policy by another way, or to be kept from it. */
  meant?: string[];
  /** Whether tools, a plugin or a judge may read any column, so that a long text may be there for them. */
  hasReaders?: boolean;
}

interface Finding {
  columns: string[];
  kind: Kind;
  first: string;
  others: number;
}

/** Finds the columns that look like part of the question, and whose text the policy is not shown. */
export class UnservedColumns {
  readonly #declared: Declared;
  readonly #meant: string[];
  readonly #findings = new Map<string, Finding>();
  readonly #hasReaders: boolean;
  #layout = { key: '', suspects: { texts: [], options: [] } as QuestionColumns, unnamed: [] as string[] };
  #template: string | undefined;
  #hasChat = false;

  constructor(declared: Declared, { meant = [], hasReaders = false }: OtherUses = {}) {
    const { hidden = [], choices = [], prompt = '', fields, group_by = [] } = declared;
    this.#declared = declared;
    this.#hasReaders = hasReaders;
    this.#meant = [...meant, ...hidden, ...choices, ...parseTemplate(prompt).columns].concat(group_by);
    const { prompt: _, ...unserved } = fields ?? {};
    this.#meant.push(...Object.values(unserved).filter(Boolean));
  }

  inspect({ row, question, task, place }: ReadTask): void {
    const key = Object.keys(row.columns).join('\n');
    if (key !== this.#layout.key) this.#layout = { key, ...this.#suspectsAmong(row.columns) };
    const { texts, options } = this.#layout.suspects;
    const passages = passagesAmong(this.#layout.unnamed, row.columns, question);
    let shown: string | undefined;
    const isShown = (text: string) => {
      shown ??= squashed(
        publicTask(task)
          .messages.flatMap(({ content }) => textOf(content))
          .join(''),
      );
      return shown.includes(squashed(text));
    };
    for (const columns of [...[...texts, ...passages].map((column) => [column]), ...options]) {
      const [first = ''] = columns;
      if (question.parts.some(({ column }) => column === first) || columns.every((one) => this.#isMeant(one))) continue;
      const values = columns.map((column) => valueAt(column, row.columns));
      const isOptions = options.includes(columns);
      if (values.flatMap(textsIn).every((text) => isShown(isOptions ? text.replace(OWN_LETTER, '') : text))) continue;
      const textKind = passages.includes(first) ? 'passage' : 'text';
      this.#note(columns, isOptions ? optionsKind(row, columns) : textKind, place);
      this.#hasChat ||= question.parts.some(({ value }) => typeof value !== 'string');
      this.#template ??= this.#declared.prompt ?? placeholders(question.parts.map(({ column }) => column));
    }
  }

  get columns(): string[] {
    return [...this.#findings.values()].flatMap(({ columns }) => columns);
  }

  /** One for each column, or for each set of columns that are a task's options. */
  warnings(): string[] {
    return [...this.#findings.values()].map(({ columns, kind, first, others }) => {
      const names = columns.map((column) => `"${column}"`).join(', ');
      const [subject, it] = columns.length > 1 ? [`columns ${names} look`, 'them'] : [`column ${names} looks`, 'it'];
      const hidden = listLine('hidden', [...(this.#declared.hidden ?? []), ...columns]);
      const doubt = kind === 'passage' ? ', as it must be for a solution,' : ',';
      return (
        `${first}${others ? ` and ${others} more` : ''}: the ${subject} like part of the question, but the policy ` +
        `will not see ${it}. If that is meant${doubt} write "${hidden}". To serve ${it}, ${this.#remedy(kind, columns)}`
      );
    });
  }

  #remedy(kind: Kind, columns: string[]): string {
    if (kind === 'options') return underTasks([choicesLine(columns)]);
    if (kind === 'raw options') return 'rewrite the options as a JSON list of texts, and name that under "choices".';
    return this.#hasChat ? "put the text in the chat's messages." : underTasks([promptLine(this.#fullTemplate())]);
  }

  #suspectsAmong(columns: JsonObject) {
    const suspects = questionColumnsOf(columns);
    const named = [...suspects.texts, ...suspects.options.flat()];
    const isOpen = (name: string) => !named.includes(name) && !this.#isMeant(name) && !mayHold('answer', name, {});
    return { suspects, unnamed: this.#hasReaders ? [] : possiblePassages(columns).filter(isOpen) };
  }

  #isMeant(column: string): boolean {
    const isWithin = (inner: string, outer: string) => inner.startsWith(`${outer}.`);
    return isAmong(column, this.#meant) || this.#meant.some((one) => isWithin(one, column) || isWithin(column, one));
  }

  #note(columns: string[], kind: Kind, place: string): void {
    const seen = this.#findings.get(columns.join('\n'));
    if (seen) seen.others += 1;
    else this.#findings.set(columns.join('\n'), { columns, kind, first: place, others: 0 });
  }

  /** Every warning gives the same template, which serves all the columns. */
  #fullTemplate(): string {
    const ofKind = (wanted: Kind) =>
      [...this.#findings.values()].flatMap(({ kind, columns }) => (kind === wanted ? columns : []));
    const missing = inReadingOrder(ofKind('text'));
    const before = missing.filter((column) => ['setting', 'question'].includes(placeOf(column) ?? ''));
    const after = missing.filter((column) => !before.includes(column));
    return [placeholders([...ofKind('passage'), ...before]), this.#template?.trimEnd(), placeholders(after)]
      .filter(Boolean)
      .join('\n\n');
  }
}

const OWN_LETTER = /^\(?[A-Z][).:]/;

function optionsKind(row: Row, columns: string[]): Kind {
  if (areOptions(row, columns)) return 'options';
  return columns.every((column) => typeof valueAt(column, row.columns) !== 'object') ? 'text' : 'raw options';
}

function squashed(text: string): string {
  return text.toLowerCase().replace(/\s+/g, '');
}

function textsIn(value: unknown): string[] {
  if (isChat(value)) return value.filter(({ role }) => role !== 'assistant').map(({ content }) => textOf(content));
  if (Array.isArray(value)) return value.flatMap(textsIn);
  if (isJsonObject(value)) return textsIn(value.text ?? Object.values(value));
  return value === undefined || value === null || typeof value === 'boolean' ? [] : [String(value)];
}
