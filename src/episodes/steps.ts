// How a turn, and what the environment answered, are written down as steps.
import type { Step, Turn } from '../contract/episode.ts';
import { MAX_TURN_RESULT_CHARACTERS } from '../contract/limits.ts';
import { textOf } from '../contract/task.ts';
import type { Answer, TurnResult } from '../environments/driver.ts';
import { EpisodeFault } from '../environments/fault.ts';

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

/** Writes each result into its step as it comes, so that a faulted turn's record shows which call failed. */
export function resultWriter(steps: Step[]): { displays: string[]; write: Answer } {
  const displays: string[] = [];
  let characters = 0;
  const write: Answer = (result) => {
    const step = steps[displays.length];
    if (step?.type !== 'call_tool') throw new Error('The driver gave more results than there are tool calls.');
    characters += ('error' in result ? result.error.message : result.display).length;
    if (characters > MAX_TURN_RESULT_CHARACTERS)
      throw new EpisodeFault('tool', `the results of one turn have over ${MAX_TURN_RESULT_CHARACTERS} characters`);
    if ('error' in result) step.error = result.error;
    else step.result = result.value ?? null;
    displays.push('error' in result ? '' : result.display);
  };
  return { displays, write };
}

/** Gives the steps that were taken, with what the environment said next. A call that was never run is left out. */
export function stepsTaken(steps: Step[], answered: number, { messages = [], done }: TurnResult): Step[] {
  const calls = steps.filter((step) => step.type === 'call_tool').length;
  const isEndedEarly = done && answered > 0 && answered < calls;
  if (answered !== calls && !isEndedEarly)
    throw new Error(`The driver gave ${answered} results for ${calls} tool calls.`);
  const taken = isEndedEarly ? steps.slice(0, answered) : steps;
  const last = taken.at(-1);
  if (!last || messages.length === 0) return taken;
  if (last.type === 'text') last.response = messages.map(({ content }) => textOf(content)).join('\n');
  const isPlainResponse =
    messages.length === 1 && messages[0]?.role === 'user' && typeof messages[0].content === 'string';
  if (last.type !== 'text' || !isPlainResponse) last.messages = messages;
  return taken;
}
