import type { Step } from './episode.ts';
import { stringifyJson } from './json.ts';
import type { ChatMessage } from './task.ts';

/** Steps as the chat messages that follow a task's prompt. A tool call's arguments stay an object. */
export function messagesOfSteps(steps: readonly Step[]): ChatMessage[] {
  return steps.flatMap((step, position): ChatMessage[] => {
    if (step.type === 'text') {
      const reply = { role: 'assistant', content: step.text };
      return step.response === undefined ? [reply] : [reply, { role: 'user', content: step.response }];
    }
    // Mistral's chat templates want exactly nine letters and digits.
    const id = `call${String(position).padStart(5, '0')}`;
    const { tool_name: name, result, error } = step;
    const content = error
      ? `Error: ${error.message}`
      : typeof result === 'string'
        ? result
        : stringifyJson(result ?? null);
    return [
      {
        role: 'assistant',
        content: '',
        tool_calls: [{ id, type: 'function', function: { name, arguments: step.arguments } }],
      },
      { role: 'tool', tool_call_id: id, name, content },
    ];
  });
}
