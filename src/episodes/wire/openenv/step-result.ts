import { type JsonObject, stringifyJson } from '../../../contract/json.ts';

export interface StepResult {
  observation: JsonObject;
  reward: number | null;
  done: boolean;
  /**
   * The observation is also sent as `metadata`, within it and beside it. The 0.3 MCP client keeps only the first, and
   * later ones read the second.
   */
  isMetadata?: boolean;
}

const lasting = new WeakMap<JsonObject, string>();

/** Keeps the JSON of an observation that is sent again and again, such as a task's opening. It must never change. */
export function reused(observation: JsonObject): JsonObject {
  if (!lasting.has(observation)) lasting.set(observation, stringifyJson(observation));
  return observation;
}

/** As the wire has it. A prompt can be long, so it is serialised once however often it is sent. */
export function stepResultJson({ observation, reward, done, isMetadata }: StepResult, sessionId?: string): string {
  const json = lasting.get(observation) ?? stringifyJson(observation);
  const rest = `"reward":${reward},"done":${done}${sessionId ? `,"session_id":"${sessionId}"` : ''}`;
  return isMetadata
    ? `{"observation":${json.slice(0, -1)},"metadata":${json}},${rest},"metadata":${json}}`
    : `{"observation":${json},${rest}}`;
}
