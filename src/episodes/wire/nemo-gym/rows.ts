import type { ToolDescription } from '../../../contract/episode.ts';
import type { JsonObject } from '../../../contract/json.ts';
import { type ChatMessage, type PublicTask, textOf } from '../../../contract/task.ts';
import { AGENT } from './config.ts';

/**
 * One task as Gym reads it. Only `responses_create_params` reaches the model, so `episode_key` is what tells a
 * harness's call of /verify from a tool call of that name.
 */
export function gymRow(task: PublicTask & { index: number }, tools: ToolDescription[], key: string): JsonObject {
  return {
    agent_ref: { type: 'responses_api_agents', name: AGENT },
    responses_create_params: {
      input: task.messages.flatMap(inputItems),
      ...(tools.length > 0 && { tools: tools.map(functionTool) }),
    },
    task_id: task.task_id,
    task_index: task.index,
    episode_key: key,
  };
}

function functionTool({ name, description, input_schema }: ToolDescription): JsonObject {
  return { type: 'function', name, description, parameters: input_schema, strict: false };
}

interface ChatToolCall {
  id?: string;
  function?: { name?: string; arguments?: unknown };
}

/** The Responses API has items of their own for what a chat keeps inside its messages. */
function inputItems({ role, content, tool_calls, tool_call_id }: ChatMessage): JsonObject[] {
  if (role === 'tool') return [{ type: 'function_call_output', call_id: tool_call_id ?? '', output: textOf(content) }];
  const calls = (Array.isArray(tool_calls) ? (tool_calls as ChatToolCall[]) : []).map(({ id, function: call }) => ({
    type: 'function_call',
    call_id: id ?? '',
    name: call?.name,
    arguments: typeof call?.arguments === 'string' ? call.arguments : JSON.stringify(call?.arguments ?? {}),
  }));
  const parts = Array.isArray(content) && role !== 'assistant' ? content.map(inputPart) : textOf(content);
  return calls.length > 0 && parts === '' ? calls : [{ role, content: parts }, ...calls];
}

function inputPart(part: JsonObject): JsonObject {
  if (part.type === 'text') return { type: 'input_text', text: part.text };
  if (part.type !== 'image_url') return part;
  const image = typeof part.image_url === 'string' ? { url: part.image_url } : (part.image_url as JsonObject);
  return { type: 'input_image', image_url: image.url, detail: image.detail ?? 'auto' };
}
