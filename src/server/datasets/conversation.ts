// An episode as the chat that the policy saw. Only what is named here reaches a row, so no answer, details or state can.
import type { EpisodeRecord, Step } from '../../contract/episode.ts';
import { isJsonObject, type JsonObject } from '../../contract/json.ts';
import type { LeftOutReason } from '../../contract/left-out.ts';
import { withSystemPrompt } from '../../contract/system-prompt.ts';
import { type ChatMessage, publicTask } from '../../contract/task.ts';
import { groupByTurn, messagesAfterTurn, messagesOfSteps } from '../../episodes/conversation.ts';

export interface Conversation {
  environment: string;
  task_id: string;
  episode_id: string;
  reward: number;
  prompt: ChatMessage[];
  /** From the policy's first turn to its last. */
  completion: ChatMessage[];
  tools?: JsonObject[];
  /** It calls tools, and was stored by a release that did not record their schemas. */
  lacksTools: boolean;
}

/** What a run showed its policy, and its episodes may not say. */
export interface Setting {
  environment: string;
  systemPrompt?: string;
}

/** For a scored episode. One that cannot be trained on gives the reason instead. */
export function conversationOf(episode: EpisodeRecord, setting: Setting): Conversation | LeftOutReason {
  const { environment = setting.environment, task_id, episode_id, steps, tools } = episode;
  if (episode.truncated) return 'too_large';
  const opening =
    episode.opening ?? (episode.prompt ? publicTask({ id: task_id, prompt: episode.prompt }).messages : []);
  if (opening.length === 0 || steps.length === 0) return 'empty';
  const calls = steps.filter((step) => step.type === 'call_tool');
  // A chat template cannot spell such arguments as the policy did, and some fail on them.
  if (calls.some((call) => !isJsonObject(call.arguments))) return 'malformed';
  const messages = messagesOfSteps(steps.map((step, position) => asShown(step, episode.displays?.[position])));
  return {
    environment,
    task_id,
    episode_id,
    reward: Number(episode.reward),
    prompt: withSystemPrompt(opening, setting.systemPrompt),
    // The policy never answered what follows its last turn, and an environment's parting words may give the answer away.
    completion: messages.slice(0, messages.length - answersAtEnd(steps)),
    tools: tools?.map(({ name, description, input_schema: parameters }) => ({
      type: 'function',
      function: { name, description, parameters },
    })),
    lacksTools: !tools && calls.some(({ error }) => error?.error_type !== 'tool_not_found'),
  };
}

function answersAtEnd(steps: Step[]): number {
  return messagesAfterTurn(groupByTurn(steps).at(-1) ?? [], 0).length;
}

function asShown(step: Step, display: string | undefined): Step {
  return step.type === 'call_tool' && display !== undefined ? { ...step, result: display } : step;
}
