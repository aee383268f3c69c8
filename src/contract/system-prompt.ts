import { type ChatMessage, textOf } from './task.ts';

/** Many chat templates take only one system message, so the task's own follows ours in the same one. */
export function withSystemPrompt(messages: ChatMessage[], prompt: string | undefined): ChatMessage[] {
  if (prompt === undefined) return messages;
  const [first, ...rest] = messages;
  if (first?.role !== 'system') return [{ role: 'system', content: prompt }, ...messages];
  return [{ ...first, content: `${prompt}\n\n${textOf(first.content)}` }, ...rest];
}
