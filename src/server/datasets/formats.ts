// The rows that TRL's trainers take, in its conversational format.
import type { FromRunRequest } from '../../contract/api/registry.ts';
import { type JsonObject, stringifyJson } from '../../contract/json.ts';
import type { Conversation } from './conversation.ts';
import { pairsOf } from './pairs.ts';
import type { Rollouts } from './rollouts.ts';

export interface Row {
  columns: JsonObject;
  rewards: Record<string, number>;
  /** The episodes that it is made of. */
  sources: Conversation[];
}

type RowMaker = (rollouts: Rollouts, threshold: number | undefined) => AsyncGenerator<Row>;

export const ROW_MAKERS: Record<FromRunRequest['format'], RowMaker> = {
  async *sft(rollouts) {
    for await (const { conversation: one } of rollouts.inOrder())
      yield singleRow(one, { messages: [...one.prompt, ...one.completion] });
  },
  async *kto(rollouts, threshold = 0) {
    for await (const { conversation: one } of rollouts.inOrder())
      yield singleRow(one, { prompt: one.prompt, completion: one.completion, label: one.reward >= threshold });
  },
  async *dpo(rollouts) {
    for await (const [chosen, rejected] of pairsOf(rollouts)) {
      const chats = { prompt: chosen.prompt, chosen: chosen.completion, rejected: rejected.completion };
      const ids = { chosen_episode_id: chosen.episode_id, rejected_episode_id: rejected.episode_id };
      yield {
        columns: { ...chats, ...taskColumns(chosen), ...ids },
        rewards: { chosen_reward: chosen.reward, rejected_reward: rejected.reward },
        sources: [chosen, rejected],
      };
    }
  },
};

/** A line of JSON Lines. Rewards are written as floats, since `datasets` takes a column's type from the first rows. */
export function lineOf({ columns, rewards }: Row): string {
  const floats = Object.entries(rewards).map(
    ([name, reward]) => `"${name}":${Number.isInteger(reward) ? reward.toFixed(1) : reward}`,
  );
  return `${withWholeCharacters(stringifyJson(columns)).slice(0, -1)},${floats.join(',')}}\n`;
}

function singleRow(one: Conversation, chats: JsonObject): Row {
  const columns = { ...chats, ...taskColumns(one), episode_id: one.episode_id };
  return { columns, rewards: { reward: one.reward }, sources: [one] };
}

function taskColumns({ tools, environment, task_id }: Conversation): JsonObject {
  return { tools, environment, task_id };
}

/** No tokenizer takes half of a surrogate pair. Only such halves are escaped in JSON that we write. */
function withWholeCharacters(json: string): string {
  if (!json.includes('\\ud')) return json;
  return json.replace(/\\\\|\\ud[89a-f][0-9a-f]{2}/g, (found) => (found === '\\\\' ? found : '\uFFFD'));
}
