import type { JsonObject } from './json.ts';

export interface ChatMessage extends JsonObject {
  role: string;
  content?: unknown;
}

/** A task as plugins receive it. Further columns of its row sit beside these. */
export interface Task extends JsonObject {
  id: string;
  prompt: string | ChatMessage[];
  answer?: unknown;
  solution?: unknown;
}

/** All that the policy may see of a task. */
export interface PublicTask extends JsonObject {
  task_id: string;
  /** The prompt, or the last user message of a chat. */
  prompt: string;
  messages: ChatMessage[];
}

export function publicTask({ id, prompt }: Task): PublicTask {
  if (typeof prompt === 'string') return { task_id: id, prompt, messages: [{ role: 'user', content: prompt }] };
  const question = prompt.findLast((message) => message.role === 'user') ?? prompt.at(-1);
  return { task_id: id, prompt: textOf(question?.content), messages: prompt };
}

/** The text of a message's content, which is either text or a list of parts. */
export function textOf(content: unknown): string {
  if (typeof content === 'string') return content;
  if (!Array.isArray(content)) return '';
  return content.flatMap((part) => (typeof part?.text === 'string' ? [part.text] : [])).join('\n');
}
