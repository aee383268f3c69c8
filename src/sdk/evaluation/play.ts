import { isOverflow } from '../../client/ask-model.ts';
import type { ServiceFailure } from '../../client/ask-service.ts';
import type { EndpointEval } from '../../contract/endpoint-eval.ts';
import type { EnvironmentClient } from '../environment-client.ts';
import type { ChatModel, ModelTurn } from './chat-model.ts';

const RESET_OPTIONS = { reply_timeout_s: 1800, score_attempts: 3 };

export type PlayRules = Pick<EndpointEval, 'max_turns' | 'fail_long_prompts'>;

/** Plays one attempt to its end, and gives its reward. If the model's endpoint fails, this throws and the attempt has no reward. */
export async function play(
  environment: EnvironmentClient,
  index: number,
  model: ChatModel,
  rules: PlayRules,
): Promise<number> {
  const { messages } = await environment.reset({ index, ...RESET_OPTIONS });
  let tools = await environment.listTools();
  for (let turns = 0; turns < rules.max_turns; turns++) {
    // An attempt that an earlier run began has steps before its first turn here.
    const hasMoved = async () => (await environment.state()).step_count > 0;
    const turn = await unlessOutOfRoom(model(messages, tools), rules, hasMoved);
    if (!turn) return Number((await environment.finish({ finish_reason: 'length' })).reward);
    const { message, ...generation } = turn;
    const tool_calls = (message.tool_calls ?? []).map(({ id, function: call }) => ({
      id,
      ...call,
      arguments: call.arguments || {},
    }));
    const { done, reward, observation } = await environment.turn({ text: message.content, tool_calls, ...generation });
    if (done) return Number(reward);
    messages.push(message, ...observation.messages);
    tools = observation.tools;
  }
  return Number((await environment.finish()).reward);
}

/**
 * Undefined if the context has overflowed, and the episode is to be scored as it stands. A model that fills its own
 * context has failed the task. A first prompt that does not fit says more of the server, so that throws unless allowed.
 */
export function unlessOutOfRoom(
  turn: Promise<ModelTurn>,
  { fail_long_prompts }: PlayRules,
  hasMoved: () => boolean | Promise<boolean>,
): Promise<ModelTurn | undefined> {
  return turn.catch(async (error: ServiceFailure) => {
    if (isOverflow(error) && (fail_long_prompts || (await hasMoved()))) return undefined;
    throw error;
  });
}
