// Tells a plugin that cannot read one reply from a plugin that is broken, so that no wrong answer escapes as a fault.

import type { Rollout } from '../../contract/episode.ts';
import { parseJson } from '../../contract/json.ts';
import type { Serving } from '../../contract/serving.ts';
import type { Task } from '../../contract/task.ts';
import type { ServedTask } from '../../tasks/task-set.ts';
import { answerAsReply, RENDERINGS, wrongAnswer } from '../diagnosis/reference.ts';
import { EpisodeFault, PluginFailure } from '../episodes/errors.ts';
import type { Verdict, Verifier } from './verifier.ts';

/** A plugin that fails at random passes one round by chance too often, so quick failures get several. */
const ROUNDS = 5;
const ROUNDS_FOR_MS = 2000;
/** Left of the client's time, for the answer to reach it. */
const MARGIN_MS = 1000;

type Attempt = (rollout: Rollout) => Promise<number | EpisodeFault>;

export function blamingReplies(verify: Verifier, serving: Serving): Verifier {
  return async (task, rollout, deadline, onReads) => {
    try {
      return await verify(task, rollout, deadline, onReads);
    } catch (failure) {
      if (!(failure instanceof PluginFailure)) throw failure;
      const attempt: Attempt = async (tried) => {
        const timeLeft = deadline - MARGIN_MS - Date.now();
        // By default two whole timeouts do not fit in a step, and half of one shows that the plugin hangs again.
        const isTooLate = timeLeft < (failure.how === 'hung' && tried === rollout ? serving.timeouts.verify * 500 : 1);
        return isTooLate
          ? new EpisodeFault('verifier', 'no time was left')
          : rewardOrFault(() => verify(task, tried, deadline - MARGIN_MS));
      };
      const controlRewards = await blame(attempt, failure, task, rollout);
      if (!controlRewards) throw failure;
      if (serving.unreadable_reply !== 'worst')
        throw new EpisodeFault(
          'verifier',
          `${failure.record.message}, on this reply alone`,
          failure.record.detail,
          true,
        );
      // With no reward_range the worst is taken to be 0, and a plugin that gives less for a wrong reply must not be outbid.
      const reward = Math.min(serving.reward_range?.[0] ?? 0, ...controlRewards);
      return { reward, details: { unreadable: failure.record.detail ?? failure.record.message }, unreadable: true };
    }
  };
}

/** The control replies' rewards, if the rollout keeps failing in the same way while they keep being scored. */
async function blame(
  attempt: Attempt,
  failure: PluginFailure,
  task: ServedTask,
  rollout: Rollout,
): Promise<number[] | undefined> {
  const until = Date.now() + ROUNDS_FOR_MS;
  const controls = await findControls(attempt, task, rollout);
  for (let round = 1; controls; round++) {
    const again = await attempt(rollout);
    if (!(again instanceof PluginFailure) || again.how !== failure.how) return undefined;
    if (round === ROUNDS || Date.now() >= until) return controls.rewards;
    for (const control of controls.rollouts) if (typeof (await attempt(control)) !== 'number') return undefined;
  }
  return undefined;
}

/**
 * A right and a wrong reply to the same task, in a form that the plugin tells apart. One that it ignores proves
 * little, as it may return before it calls the service that is down. So that will do only if no form fails.
 */
async function findControls(attempt: Attempt, task: ServedTask, rollout: Rollout) {
  const { solution } = parseJson(task.json) as Task;
  const [wrong, right] = [wrongAnswer(task.answer), answerAsReply(task.answer)];
  const forms = RENDERINGS.map((render) => [render(wrong), ...(right === undefined ? [] : [render(right)])]);
  if (typeof solution === 'string' && solution) forms.push([wrong, solution]);

  let fallback: { rollouts: Rollout[]; rewards: number[] } | undefined;
  let hasFailed = false;
  for (const texts of forms) {
    const rollouts = texts.map((text) => withReply(rollout, text));
    const rewards: number[] = [];
    for (const control of rollouts) {
      const result = await attempt(control);
      if (typeof result === 'number') rewards.push(result);
      else if (result instanceof PluginFailure && result.how !== 'hung') break;
      else return undefined;
    }
    const [forWrong = 0, forRight = forWrong] = rewards;
    if (rewards.length < rollouts.length) hasFailed = true;
    else if (forRight > forWrong) return { rollouts, rewards };
    else fallback ??= { rollouts, rewards };
  }
  return hasFailed ? undefined : fallback;
}

function withReply({ steps, state, text: original }: Rollout, text: string): Rollout {
  return {
    text,
    state,
    steps: steps.map((step) => (step.type === 'text' && step.text === original ? { ...step, text } : step)),
  };
}

async function rewardOrFault(verify: () => Verdict | Promise<Verdict>): Promise<number | EpisodeFault> {
  try {
    return (await verify()).reward;
  } catch (error) {
    if (error instanceof EpisodeFault) return error;
    throw error;
  }
}
