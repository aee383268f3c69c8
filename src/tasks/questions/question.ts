// Puts a row's prompt together, and keeps apart what the row itself asks from what the manifest adds.
import { TrainplaneError } from '../../contract/errors.ts';
import { isJsonObject, stringifyJsonAsWritten } from '../../contract/json.ts';
import { fillTemplate, parseTemplate } from '../../contract/prompt-template.ts';
import { type Task, textOf } from '../../contract/task.ts';
import { letteredList, listsOptions, type Option, readOptions } from '../choices/options.ts';
import { isChat } from '../columns/chat.ts';
import { columnFor, type Declared, findColumn, isBlank, requireColumn, valueAt } from '../columns/columns.ts';
import type { Row } from '../columns/row.ts';
import { noPrompt } from './no-prompt.ts';
import { readPrompt } from './prompt.ts';

type Prompt = Task['prompt'];

/** What a row asks. It has none of the template's words, nor `system`. */
export interface Question {
  /** The columns that the prompt is made of and that are not empty, in the prompt's order. */
  parts: { column: string; value: Prompt }[];
  options: Option[];
}

export interface Asked {
  question: Question;
  prompt: Prompt;
  /** A chat's closing assistant turn. */
  reply?: string;
}

/** Whether the manifest makes a prompt that is more than one column's value. */
export function isComposed({ prompt, system, choices }: Declared): boolean {
  return Boolean(prompt ?? system ?? choices);
}

export function readQuestion(row: Row, declared: Declared): Asked {
  const options = declared.choices ? readOptions(row, declared.choices) : [];
  const asked = declared.prompt ? fromTemplate(row, declared, options) : fromColumn(row, declared, options);
  if (options.length > 0) asked.prompt = withOptions(asked.prompt, options);
  if (declared.system) asked.prompt = withSystem(asked.prompt, declared.system);
  return asked;
}

function fromColumn(row: Row, declared: Declared, options: Option[]): Asked {
  const column = columnFor('prompt', row, declared);
  if (column === undefined) throw noPrompt(row, declared);
  const { prompt, reply } = readPrompt(row, column);
  return { question: { parts: [{ column, value: prompt }], options }, prompt, reply };
}

function fromTemplate(row: Row, { prompt: written = '', choices = [], inputs }: Declared, options: Option[]): Asked {
  const template = parseTemplate(written);
  const optionColumns = choices.map((name) => findColumn(name, row.columns));
  const parts: Question['parts'] = [];
  const values = template.columns.map((name) => {
    const column = requireColumn(name, row, 'the "prompt" template');
    const position = optionColumns.indexOf(column);
    if (position >= 0) return choices.length === 1 ? letteredList(options) : (options[position]?.text ?? '');
    const value = asText(valueAt(column, row.columns), column, row);
    if (value && !parts.some((part) => part.column === column)) parts.push({ column, value });
    return value;
  });
  if (parts.length === 0 && options.length === 0 && !inputs?.length) {
    throw new TrainplaneError(
      'invalid_input',
      `${row.place}: there is nothing in ${template.columns.join(' or ')}, so the task asks nothing. Fill it in, or remove it.`,
    );
  }
  return { question: { parts, options }, prompt: fillTemplate(template, values) };
}

function asText(value: unknown, column: string, { place }: Row): string {
  if (isBlank(value)) return '';
  if (isChat(value)) {
    throw new TrainplaneError(
      'invalid_input',
      `${place}: "${column}" is a chat, which cannot go in the "prompt" template. Remove the template, and use "system" for instructions.`,
    );
  }
  if (Array.isArray(value) && value.every((item) => typeof item === 'string')) return value.join('\n');
  return Array.isArray(value) || isJsonObject(value) ? stringifyJsonAsWritten(value) : String(value);
}

function withOptions(prompt: Prompt, options: Option[]): Prompt {
  const list = letteredList(options);
  if (typeof prompt === 'string')
    return listsOptions(prompt, options) ? prompt : `${prompt.trimEnd()}\n\n${list}`.trimStart();
  const last = prompt.findLastIndex(({ role }) => role === 'user');
  const message = prompt[last];
  if (!message) return [...prompt, { role: 'user', content: list }];
  const { content } = message;
  if (listsOptions(textOf(content), options)) return prompt;
  const longer = Array.isArray(content)
    ? [...content, { type: 'text', text: list }]
    : withOptions(textOf(content), options);
  return prompt.with(last, { ...message, content: longer });
}

/** Many chat templates allow only one system message, so a row's own goes into the same. */
function withSystem(prompt: Prompt, system: string): Prompt {
  const messages = typeof prompt === 'string' ? [{ role: 'user', content: prompt }] : prompt;
  const [first, ...rest] = messages;
  if (first?.role !== 'system') return [{ role: 'system', content: system }, ...messages];
  return [{ ...first, content: `${system.trimEnd()}\n\n${textOf(first.content)}` }, ...rest];
}
