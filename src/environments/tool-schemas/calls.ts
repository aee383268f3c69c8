import type { ToolCall, ToolDescription, ToolError } from '../../contract/episode.ts';
import type { JsonObject } from '../../contract/json.ts';
import type { Answer, ToolResult, TurnResult } from '../driver.ts';
import { checkArguments } from './arguments.ts';

export interface CallResult {
  result: ToolResult;
  done?: boolean;
  reply?: string | null;
}

/** Runs a turn's calls in order, until one ends the episode. `call` gets only a known tool and arguments that fit it. */
export async function runCalls(
  tools: ToolDescription[],
  calls: ToolCall[],
  answer: Answer,
  call: (name: string, given: JsonObject) => Promise<CallResult>,
): Promise<TurnResult> {
  const checkAndCall = async ({ name, arguments: given }: ToolCall): Promise<CallResult> => {
    const tool = tools.find((candidate) => candidate.name === name);
    if (!tool) {
      const known = tools.map((other) => other.name).join(', ') || 'none';
      return mistake('tool_not_found', `There is no tool "${name}". The tools are: ${known}.`);
    }
    const checked = await checkArguments(tool.input_schema, given);
    return 'problem' in checked ? mistake('invalid_args', checked.problem) : call(name, checked.accepted);
  };
  for (const one of calls) {
    const { result, done, reply } = await checkAndCall(one);
    answer(result);
    if (done) return { done, reply: reply ?? undefined };
  }
  return { done: false };
}

export function mistake(error_type: ToolError['error_type'], message: string): CallResult {
  return { result: { error: { error_type, message } } };
}
