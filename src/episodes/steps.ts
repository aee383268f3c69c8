// How a turn, and what the environment answered, are written down as steps.
import type { Step, Turn } from '../contract/episode.ts';
import { textOf } from '../contract/task.ts';
import type { TurnResult } from '../environments/driver.ts';

/** One step for each of the first `room` tool calls, or one for the text if there is no call. */
export function stepsOf({ text, tool_calls: calls, finish_reason, usage }: Turn, room: number): Step[] {
  const steps: Step[] =
    calls.length === 0
      ? [{ type: 'text', text }]
      : calls.slice(0, room).map(({ id, name, arguments: args }) => ({
          type: 'call_tool',
          ...(id !== undefined && { id }),
          tool_name: name,
          arguments: args,
        }));
  const besideCalls = calls.length > 0 && text !== '' ? text : undefined;
  const hasMore = calls.length > 1 || [besideCalls, finish_reason, usage].some((part) => part !== undefined);
  if (hasMore && steps[0]) steps[0].turn = { calls: calls.length, text: besideCalls, finish_reason, usage };
  return steps;
}

/** Writes the results into a turn's steps, and gives those that were taken. A call that was never run is left out. */
export function withResults(steps: Step[], { results, messages = [], done }: TurnResult): Step[] {
  const calls = steps.filter((step) => step.type === 'call_tool');
  const isEndedEarly = done && results.length > 0 && results.length < calls.length;
  if (results.length !== calls.length && !isEndedEarly)
    throw new Error(`The driver gave ${results.length} results for ${calls.length} tool calls.`);
  for (const [position, step] of calls.entries()) {
    const result = results[position];
    if (result && 'error' in result) step.error = result.error;
    else if (result) step.result = result.value ?? null;
  }
  const taken = isEndedEarly ? steps.slice(0, results.length) : steps;
  const last = taken.at(-1);
  if (!last || messages.length === 0) return taken;
  if (last.type === 'text') last.response = messages.map(({ content }) => textOf(content)).join('\n');
  const isPlainResponse =
    messages.length === 1 && messages[0]?.role === 'user' && typeof messages[0].content === 'string';
  if (last.type !== 'text' || !isPlainResponse) last.messages = messages;
  return taken;
}
