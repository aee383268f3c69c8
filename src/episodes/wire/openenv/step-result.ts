// What each reset and action is answered with, as OpenEnv's clients read it.

import type { JsonObject } from '../../../contract/json.ts';
import { publicTask } from '../../../contract/task.ts';
import { messagesOfSteps } from '../../conversation.ts';
import type { Episode, TakenTurn } from '../../episode.ts';

export interface StepResult extends JsonObject {
  observation: JsonObject;
  reward: number | null;
  done: boolean;
  metadata?: JsonObject;
}

/**
 * OpenEnv's MCP client takes an observation with `tools` for a list of tools, and drops its other keys. Its sessions
 * therefore get them only in `metadata`.
 */
export function resetResult({ task, opening, steps, tools }: Episode, isMcpClient: boolean): StepResult {
  const first = opening ? publicTask({ id: task.visible.task_id, prompt: opening }) : task.visible;
  const shown = { ...first, messages: [...first.messages, ...messagesOfSteps(steps)] };
  const whole = tools.length > 0 ? { ...shown, tools } : shown;
  return withMetadata(isMcpClient ? shown : whole, null, whole);
}

export function turnResult({ messages, reward }: TakenTurn, { tools }: Episode): StepResult {
  return withMetadata({ messages, tools }, reward);
}

export function textResult({ steps: [step], messages, reward }: TakenTurn): StepResult {
  return withMetadata({ text: (step?.type === 'text' && step.response) || '', messages }, reward);
}

export function callResult({ steps: [step], messages: [message, ...further], reward }: TakenTurn): StepResult {
  if (step?.type !== 'call_tool') throw new Error('A tool call took no step.');
  const { tool_name, result: data, error = null } = step;
  const content = [{ type: 'text', text: message?.content }];
  const result = error ? null : { content, structured_content: { result: data }, data, is_error: false };
  const observation = { tool_name, result, error, ...(further.length > 0 && { messages: further }) };
  return { observation, reward, done: reward !== null };
}

/** In a mix, every observation of an episode says where it comes from. */
export function namingEnvironment(result: StepResult, { environment: { ref: environment } }: Episode): StepResult {
  const metadata = result.metadata && { ...result.metadata, environment };
  return { ...result, observation: { ...result.observation, environment, metadata }, metadata };
}

/** The MCP client of OpenEnv 0.3 keeps only the `metadata` within an observation, and later ones read the one beside it. */
function withMetadata(observation: JsonObject, reward: number | null, metadata = observation): StepResult {
  return { observation: { ...observation, metadata }, reward, done: reward !== null, metadata };
}
