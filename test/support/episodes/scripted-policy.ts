import { completion, scriptedService } from '../deployment/service.ts';
import { jsonl } from '../files.ts';

/** A reply, or a call of a tool with its arguments as the model would spell them. */
export type Turn = string | { tool: string; arguments?: string };

/** Tasks whose prompts say how the scripted policy plays them. Every answer is 7111. */
export const scriptedTasks = (scripts: Record<string, Turn[]>) =>
  jsonl(Object.entries(scripts).map(([id, turns]) => ({ id, prompt: JSON.stringify({ id, turns }), answer: 7111 })));

/** A chat completions server that takes the next turn of the script in the prompt. */
export function scriptedPolicy() {
  return scriptedService(({ path, body }) => {
    if (!path.endsWith('/chat/completions')) return { body: { object: 'list', data: [{ id: 'scripted' }] } };
    const messages: { role: string; content: string }[] = body.messages;
    const taken = messages.filter(({ role }) => role === 'assistant').length;
    const turn: Turn = JSON.parse(messages[0]?.content ?? '').turns[taken];
    // As NeMo-RL's vLLM server adds them.
    const tokens = { prompt_token_ids: [1], generation_token_ids: [2], generation_log_probs: [-0.5] };
    const message = { role: 'assistant', ...spell(turn, `call-${taken}`), ...(body.logprobs && tokens) };
    const choices = [{ index: 0, finish_reason: typeof turn === 'string' ? 'stop' : 'tool_calls', message }];
    return { body: { ...completion(null), model: body.model, created: 0, choices } };
  });
}

function spell(turn: Turn, id: string): object {
  if (typeof turn === 'string') return { content: turn };
  const call = { name: turn.tool, arguments: turn.arguments ?? '{}' };
  return { content: null, tool_calls: [{ id, type: 'function', function: call }] };
}
