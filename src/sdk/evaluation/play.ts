import type { ChatMessage } from '../../contract/task.ts';
import type { EnvironmentClient } from '../environment-client.ts';
import type { ChatModel } from './chat-model.ts';

const REPLY_TIMEOUT_S = 1800;

/** Plays one attempt to its end, and gives its reward. If the model's endpoint fails, this throws and the attempt has no reward. */
export async function play(
  environment: EnvironmentClient,
  index: number,
  model: ChatModel,
  maxTurns: number,
): Promise<number> {
  const { messages } = await environment.reset({ index, reply_timeout_s: REPLY_TIMEOUT_S });
  for (let turns = 0; turns < maxTurns; turns++) {
    // The tools may differ by task, and change from turn to turn.
    const turn = await model(messages, await environment.listTools());
    messages.push(turn);
    if (!turn.tool_calls) {
      const { done, reward, observation } = await environment.reply(turn.content);
      if (done) return Number(reward);
      messages.push(...observation.messages);
    }
    const saidNext: ChatMessage[] = [];
    for (const { id, function: call } of turn.tool_calls ?? []) {
      const { done, reward, observation } = await environment.callTool(call.name, call.arguments || {});
      if (done) return Number(reward);
      const { error, result } = observation;
      const content = error ? `Error: ${error.message}` : result?.content.map(({ text }) => text).join('');
      messages.push({ role: 'tool', tool_call_id: id, content });
      saidNext.push(...(observation.messages ?? []));
    }
    messages.push(...saidNext);
  }
  return Number((await environment.finish()).reward);
}
