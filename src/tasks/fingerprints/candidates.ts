// The texts by which a task can be known in other content.
import type { JsonObject } from '../../contract/json.ts';
import { type ChatMessage, textOf } from '../../contract/task.ts';
import { attachmentsOf, isChat } from '../columns/chat.ts';
import { findColumn, valueAt } from '../columns/columns.ts';
import { columnTag, NO_COLUMN, spellingOf } from './marks.ts';
import { ENDING_LENGTH, type Print, printOf } from './running-hash.ts';

const DISTINCTIVE_WORDS = 4;
const DISTINCTIVE_LENGTH = 14;
const WORD = /\p{sc=Han}|(?:(?!\p{sc=Han})[\p{L}\p{N}])+/gu;

export interface Candidate {
  /** What is `asked` is a user's turn. `context` is another turn, and what is `given` is an input or an attachment. */
  role: 'asked' | 'context' | 'given';
  text: string;
  print: Print;
  column: number;
}

export function turnsOf(messages: ChatMessage[]): Candidate[] {
  const turns = messages.flatMap((message) => [
    candidate(message.role === 'user' ? 'asked' : 'context', textOf(message.content)),
    ...attachmentsOf(message).flatMap(addressesIn),
  ]);
  return turns.filter(({ print }) => print.length > 0);
}

export function candidate(role: Candidate['role'], text: string, column = NO_COLUMN): Candidate {
  return { role, text, print: printOf(text), column };
}

/** An image's address or data, without the wrapping, which differs from one API to the next. */
function addressesIn(attachment: unknown): Candidate[] {
  if (typeof attachment === 'string') return [candidate('given', attachment)];
  const members = Object.entries(attachment ?? {}).filter(([key]) => !['type', 'detail'].includes(key));
  return members.flatMap(([, value]) => (typeof value === 'number' ? [] : addressesIn(value)));
}

export function inputOf(columns: JsonObject, name: string): Candidate[] {
  const value = valueAt(findColumn(name, columns) ?? name, columns);
  if (!isChat(value)) return [candidate('given', spellingOf(value), columnTag(name))];
  return value.map(({ content }) => candidate('given', textOf(content))).filter(({ print }) => print.length > 0);
}

export function isDistinctive({ text, print: { length } }: Candidate): boolean {
  if (length >= DISTINCTIVE_LENGTH) return true;
  return length >= ENDING_LENGTH && (text.match(WORD)?.length ?? 0) >= DISTINCTIVE_WORDS;
}
