import { hash } from 'node:crypto';
import { isJsonObject } from '../../contract/json.ts';
import { type Task, textOf } from '../../contract/task.ts';
import { attachmentsOf } from '../columns/chat.ts';
import { plainName } from '../columns/plain-name.ts';
import type { Question } from '../questions/question.ts';

/**
 * What makes a task the task that it is: its normalised question and its `inputs` columns, and never its answer.
 * Ids derive from this and are stored, so the recipe must not change.
 */
export function identityOf({ parts, options }: Question, inputs: unknown[]): string {
  const asked = parts.toSorted((a, b) => (plainName(a.column) < plainName(b.column) ? -1 : 1));
  // Shuffling the options does not make another task.
  const offered = options.length > 0 ? [options.map(({ text }) => normalise(text)).sort()] : [];
  const content = JSON.stringify([asked.flatMap(({ value }) => promptParts(value)), inputs.map(canonical), ...offered]);
  return hash('sha256', content).slice(0, 32);
}

function promptParts(prompt: Task['prompt']): unknown[] {
  if (typeof prompt === 'string') return [normalise(prompt)];
  return prompt.flatMap((message) => [normalise(textOf(message.content)), ...attachmentsOf(message).map(canonical)]);
}

function normalise(text: string): string {
  const spaced = text
    .normalize('NFKC')
    .toLowerCase()
    .replace(/\p{Cf}/gu, '')
    .replace(/\s+/g, ' ')
    .trim();
  // Spacing is ignored, except between digits: sorting "1 23" is not sorting "12 3".
  return spaced.replace(/(?<!\d) | (?!\d)/g, '');
}

function canonical(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(canonical);
  if (!isJsonObject(value)) return String(value ?? '');
  return Object.keys(value)
    .sort()
    .map((key) => [key, canonical(value[key])]);
}
