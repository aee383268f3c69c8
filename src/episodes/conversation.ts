// An episode is stored as steps, one for each tool call or reply. These functions give it back as turns and messages.
import type { EpisodeRecord, Step, ToolStep, Turn } from '../contract/episode.ts';
import { stringifyJson, withSpaces } from '../contract/json.ts';
import type { ChatMessage } from '../contract/task.ts';

/** The steps of each turn. */
export function groupByTurn(steps: readonly Step[]): Step[][] {
  const turns: Step[][] = [];
  for (let start = 0; start < steps.length; ) {
    const end = start + Math.max(1, steps[start]?.turn?.calls ?? 1);
    turns.push(steps.slice(start, end));
    start = end;
  }
  return turns;
}

/** What the policy did in one turn's steps. */
export function turnOf(steps: readonly Step[]): Turn {
  const [first] = steps;
  return {
    text: (first?.type === 'text' ? first.text : first?.turn?.text) ?? '',
    tool_calls: callsIn(steps).map((step) => ({ id: step.id, name: step.tool_name, arguments: step.arguments })),
    finish_reason: first?.turn?.finish_reason,
    usage: first?.turn?.usage,
  };
}

/** Steps as the chat messages that follow a task's prompt. A tool call's arguments stay an object. */
export function messagesOfSteps(steps: readonly Step[], reasoning: EpisodeRecord['reasoning'] = {}): ChatMessage[] {
  let position = 0;
  return groupByTurn(steps).flatMap((ofTurn) => {
    const tool_calls = callsIn(ofTurn).map((step, offset) => ({
      id: callIdOf(step, position + offset),
      type: 'function',
      function: { name: step.tool_name, arguments: step.arguments },
    }));
    const said = {
      role: 'assistant',
      ...(reasoning[position] && { reasoning_content: reasoning[position] }),
      content: turnOf(ofTurn).text,
      ...(tool_calls.length > 0 && { tool_calls }),
    };
    const answers = messagesAfterTurn(ofTurn, position);
    position += ofTurn.length;
    return [said, ...answers];
  });
}

/**
 * What the environment answered to one turn. `position` is that of the turn's first step in the episode. `displays`
 * are the tools' results in the tools' own spelling, which is not stored.
 */
export function messagesAfterTurn(steps: readonly Step[], position: number, displays: string[] = []): ChatMessage[] {
  const results = callsIn(steps).map((step, offset) => ({
    role: 'tool',
    tool_call_id: callIdOf(step, position + offset),
    name: step.tool_name,
    content: step.error ? `Error: ${step.error.message}` : (displays[offset] ?? spelt(step.result)),
  }));
  const last = steps.at(-1);
  const response = last?.type === 'text' ? last.response : undefined;
  return [...results, ...(last?.messages ?? (response === undefined ? [] : [{ role: 'user', content: response }]))];
}

/** The steps with each result as the text that the policy read. */
export function stepsAsShown({ steps, displays }: EpisodeRecord): Step[] {
  return steps.map((step, position) => {
    const display = displays?.[position];
    if (step.type !== 'call_tool' || display === undefined) return step;
    return { ...step, result: display === true ? withSpaces(spelt(step.result)) : display };
  });
}

function callsIn(steps: readonly Step[]): ToolStep[] {
  return steps.filter((step) => step.type === 'call_tool');
}

function callIdOf({ id }: ToolStep, position: number): string {
  // Mistral's chat templates want exactly nine letters and digits.
  return id ?? `call${String(position).padStart(5, '0')}`;
}

export function spelt(result: unknown): string {
  return typeof result === 'string' ? result : stringifyJson(result ?? null);
}
