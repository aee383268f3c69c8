// An episode as the chat that the policy saw. Only what is named here reaches a row, so no answer, details or state can.
import type { EpisodeRecord, Step } from '../../contract/episode.ts';
import { lacksCalls, saysHowItEnded } from '../../contract/generation.ts';
import { isJsonObject, type JsonObject } from '../../contract/json.ts';
import type { LeftOutReason } from '../../contract/left-out.ts';
import { withSystemPrompt } from '../../contract/system-prompt.ts';
import { type ChatMessage, publicTask } from '../../contract/task.ts';
import { groupByTurn, messagesAfterTurn, messagesOfSteps, stepsAsShown } from '../../episodes/conversation.ts';

export interface Conversation {
  environment: string;
  task_id: string;
  episode_id: string;
  reward: number;
  prompt: ChatMessage[];
  /** From the policy's first turn to its last. */
  completion: ChatMessage[];
  tools?: JsonObject[];
  doubts: Record<Doubt, boolean>;
}

/** How a chat may differ from what was played. Each completes "3 of the rows". */
export const DOUBTS = {
  lacksTools:
    'are of an environment with tools and have no "tools" column, because an earlier release did not record the ' +
    'schemas. Play the tasks again to get them.',
  toolsChanged:
    'were offered different tools from turn to turn. A row has one list, so it shows them all from the start.',
  mayBeCutOff:
    'may be cut off by a limit on tokens, because no "finish_reason" was recorded for them. Look at how the longest end.',
};

export type Doubt = keyof typeof DOUBTS;

/** What a run showed its policy, and its episodes may not say. */
export interface Setting {
  environment: string;
  systemPrompt?: string;
  /** The environments whose manifests give the policy tools. */
  withTools: string[];
}

/** For a scored episode. One that cannot be trained on gives the reason instead. */
export function conversationOf(episode: EpisodeRecord, setting: Setting): Conversation | LeftOutReason {
  const { environment = setting.environment, task_id, episode_id, steps, tools } = episode;
  if (episode.truncated || episode.abridged) return 'too_large';
  const opening =
    episode.opening ?? (episode.prompt ? publicTask({ id: task_id, prompt: episode.prompt }).messages : []);
  if (opening.length === 0 || steps.length === 0) return 'empty';
  const calls = steps.filter((step) => step.type === 'call_tool');
  // A chat template cannot spell such arguments as the policy did, and some fail on them.
  if (calls.some((call) => !isJsonObject(call.arguments)) || lacksCalls(episode)) return 'malformed';
  const messages = messagesOfSteps(stepsAsShown(episode), episode.reasoning);
  const hasTools =
    setting.withTools.includes(environment) || calls.some(({ error }) => error?.error_type !== 'tool_not_found');
  return {
    environment,
    task_id,
    episode_id,
    reward: Number(episode.reward),
    prompt: withSystemPrompt(opening, setting.systemPrompt),
    // The policy never answered what follows its last turn, and an environment's parting words may give the answer away.
    completion: messages.slice(0, messages.length - answersAtEnd(steps)),
    tools: tools?.length
      ? tools.map(({ name, description, input_schema: parameters }) => ({
          type: 'function',
          function: { name, description, parameters },
        }))
      : undefined,
    doubts: {
      lacksTools: hasTools && !tools,
      toolsChanged: episode.tools_changed === true,
      mayBeCutOff: !saysHowItEnded(episode),
    },
  };
}

function answersAtEnd(steps: Step[]): number {
  return messagesAfterTurn(groupByTurn(steps).at(-1) ?? [], 0).length;
}
