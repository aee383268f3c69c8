// The platform's judge, for jobs and plugins. Whatever keeps it from answering throws a `Fault`.

import type { Score } from '../contract/api/judge.ts';
import { isComplete } from '../contract/completion.ts';
import type { JsonObject } from '../contract/json.ts';
import { outage } from '../contract/plugin-signals.ts';
import type { ChatMessage } from '../contract/task.ts';
import { callService } from './service.ts';

/** Scores by a published rubric, named with its version. A plugin verifier may return the result as it is. */
export function score(
  rubric: string,
  task: { prompt: unknown; answer?: unknown },
  rollout: { text: string; steps?: unknown[] },
): Promise<Score> {
  return callService('judge', '/rubric', { rubric, task, rollout });
}

/** The model's whole answer to these messages. `parameters` are those of OpenAI's chat completions. */
export async function chat(messages: ChatMessage[], parameters: JsonObject = {}): Promise<string> {
  type Completion = { choices?: { finish_reason?: string; message?: { content?: string } }[] } | null;
  const completion = await callService<Completion>('judge', '/v1/chat/completions', { ...parameters, messages });
  const { finish_reason: finish, message } = completion?.choices?.[0] ?? {};
  if (!message) throw outage('judge', 'its answer is not a chat completion');
  if (message.content && isComplete(finish, message.content)) return message.content;
  throw outage('judge', 'its answer is empty, refused or cut off');
}
