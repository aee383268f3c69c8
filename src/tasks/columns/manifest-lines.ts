// The lines of environment.yaml that messages tell people to write.
import { stringify } from 'yaml';
import type { Declared, Field } from './columns.ts';

/** It keeps what the manifest declares, and names one more field. */
export function fieldsLine(declared: Declared['fields'], field: Field, column: string): string {
  const pairs = Object.entries({ ...declared, [field]: column }).map(([key, name]) => `${key}: ${quoted(name)}`);
  return `fields: {${pairs.join(', ')}}`;
}

export function promptLine(template: string): string {
  return `prompt: ${JSON.stringify(template)}`;
}

/** A template of these columns and nothing else. */
export function placeholders(columns: string[]): string {
  return columns.map((column) => `{${column}}`).join('\n\n');
}

export function choicesLine(columns: string[]): string {
  return columns.length === 1 ? `choices: ${quoted(columns[0] ?? '')}` : listLine('choices', columns);
}

export function listLine(key: string, columns: string[]): string {
  return `${key}: [${columns.map(quoted).join(', ')}]`;
}

/** Each line is on its own so that it can be copied. An error ends it with a line break, since its code is printed next. */
export function underTasks(lines: string[]): string {
  return `write under "tasks" in environment.yaml:${lines.map((line) => `\n  ${line}`).join('')}`;
}

function quoted(name: string): string {
  const isPlain = /^[\p{L}\w][\p{L}\w .-]*$/u.test(name) && stringify(name) === `${name}\n`;
  return isPlain ? name : `'${name.replaceAll("'", "''")}'`;
}
