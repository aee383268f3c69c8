import type { EnvironmentClient } from '../environment-client.ts';
import type { ChatModel } from './chat-model.ts';

const REPLY_TIMEOUT_S = 1800;

/** Plays one attempt to its end. If the model's endpoint fails, this throws and the attempt has no reward. */
export async function play(
  environment: EnvironmentClient,
  index: number,
  model: ChatModel,
  maxTurns: number,
): Promise<void> {
  const { messages } = await environment.reset({ index, reply_timeout_s: REPLY_TIMEOUT_S });
  for (let turns = 0; turns < maxTurns; turns++) {
    const turn = await model(messages);
    messages.push(turn);
    if (!turn.tool_calls) {
      const { done, observation } = await environment.reply(turn.content);
      if (done) return;
      messages.push(...observation.messages);
    }
    for (const { id, function: call } of turn.tool_calls ?? []) {
      const { done, observation } = await environment.callTool(call.name, call.arguments || {});
      if (done) return;
      const { error, result } = observation;
      const content = error ? `Error: ${error.message}` : result?.content.map(({ text }) => text).join('');
      messages.push({ role: 'tool', tool_call_id: id, content });
    }
  }
  await environment.finish();
}
