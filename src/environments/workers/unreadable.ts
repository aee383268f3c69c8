// Tells a plugin that cannot read one reply from a plugin that is broken, so that no wrong answer escapes as a fault.

import { LRUCache } from 'lru-cache';
import type { Rollout } from '../../contract/episode.ts';
import { parseJson } from '../../contract/json.ts';
import type { Serving } from '../../contract/serving.ts';
import type { Task } from '../../contract/task.ts';
import type { ServedTask } from '../../tasks/task-set.ts';
import { answerAsReply, RENDERINGS, wrongAnswer } from '../comparisons/known-replies.ts';
import { EpisodeFault, PluginFailure } from '../fault.ts';
import type { Score } from '../score.ts';
import type { Grade } from '../workspaces/episode-workspace.ts';
import type { WorkerPool } from './pool.ts';
import { pluginVerifier, type Verifier } from './verifier.ts';

/** A plugin that fails at random passes one round by chance too often, so quick failures get several. */
const ROUNDS = 5;
const ROUNDS_FOR_MS = 2000;
/** Left of the client's time, for the answer to reach it. */
const MARGIN_MS = 1000;

/** Of the tasks whose latest scored rollout is kept, as a control for a plugin with a form of its own. */
const REMEMBERED_TASKS = 256;

type Attempt = (rollout: Rollout) => Promise<number | EpisodeFault>;

interface Controls {
  rollouts: Rollout[];
  rewards: number[];
}

/** A plugin's verifier, whose failures are examined for whether the reply caused them. */
export function blamingReplies(pool: WorkerPool, serving: Serving): Verifier {
  // By default two whole timeouts do not fit in a step, and half of one shows that the plugin hangs again.
  const hangsAfterS = serving.timeouts.verify / 2;
  const [verify, verifyAfterHang] = [pluginVerifier(pool), pluginVerifier(pool, hangsAfterS * 0.9)];
  const lastScored = new LRUCache<number, Rollout>({ max: REMEMBERED_TASKS });

  return async (task, rollout, deadline, onReads, grade) => {
    try {
      const score = await verify(task, rollout, deadline, onReads, grade);
      lastScored.set(task.index, rollout);
      return score;
    } catch (failure) {
      if (!(failure instanceof PluginFailure)) throw failure;
      const attempt: Attempt = async (tried) => {
        const mayHang = failure.how === 'hung' && tried === rollout;
        const until = deadline - MARGIN_MS;
        if (until - Date.now() <= (mayHang ? hangsAfterS * 1000 : 0))
          return new EpisodeFault('verifier', 'no time was left');
        const graded: Grade | undefined = grade && ((use) => grade(use, { untouched: tried !== rollout }));
        return rewardOrFault(() => (mayHang ? verifyAfterHang : verify)(task, tried, until, undefined, graded));
      };
      const controls = await (grade
        ? untouchedControl(attempt, task, rollout)
        : findControls(attempt, task, rollout, lastScored.get(task.index)));
      if (!controls || !(await failsAgain(attempt, failure, rollout, controls))) throw failure;
      return unreadableScore(failure, controls, serving);
    }
  };
}

function unreadableScore({ record }: PluginFailure, { rewards }: Controls, serving: Serving): Score {
  if (serving.unreadable_reply !== 'worst')
    throw new EpisodeFault('verifier', `${record.message}, on this reply alone`, record.detail, true);
  // With no reward_range the worst is taken to be 0, but a plugin may give a wrong reply less than that.
  const reward = Math.min(serving.reward_range?.[0] ?? 0, ...rewards);
  return { reward, details: { unreadable: record.detail ?? record.message }, unreadable: true };
}

/** Whether the rollout keeps failing in the same way, while the controls keep being scored. */
async function failsAgain(
  attempt: Attempt,
  failure: PluginFailure,
  rollout: Rollout,
  controls: Controls,
): Promise<boolean> {
  const until = Date.now() + ROUNDS_FOR_MS;
  for (let round = 1; ; round++) {
    const again = await attempt(rollout);
    if (!(again instanceof PluginFailure) || again.how !== failure.how) return false;
    if (round === ROUNDS || Date.now() >= until) return true;
    for (const control of controls.rollouts) if (typeof (await attempt(control)) !== 'number') return false;
  }
}

/**
 * A right and a wrong reply to the same task, in a form that the plugin tells apart. One that it ignores proves
 * little, as it may return before it calls the service that is down. So that will do only if no form fails.
 */
async function findControls(
  attempt: Attempt,
  task: ServedTask,
  rollout: Rollout,
  scored: Rollout | undefined,
): Promise<Controls | undefined> {
  const { solution } = parseJson(task.json) as Task;
  const [wrong, right] = [wrongAnswer(task.answer), answerAsReply(task.answer)];
  const forms = RENDERINGS.map((render) => [render(wrong), ...(right === undefined ? [] : [render(right)])]);
  if (typeof solution === 'string' && solution) forms.push([wrong, solution]);

  let fallback: Controls | undefined;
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
  if (fallback && hasFailed) return undefined;
  if (!scored) return fallback;
  // It ignores or refuses every form that we know, so a reply of the policy's that it has scored says more.
  const reward = await attempt(scored);
  return typeof reward === 'number'
    ? { rollouts: [scored], rewards: [reward, ...(fallback?.rewards ?? [])] }
    : undefined;
}

/** With a workspace, the policy's work is in its files. The control has none of that, and a wrong reply. */
async function untouchedControl(attempt: Attempt, task: ServedTask, rollout: Rollout): Promise<Controls | undefined> {
  const control = withReply(rollout, wrongAnswer(task.answer));
  const reward = await attempt(control);
  return typeof reward === 'number' ? { rollouts: [control], rewards: [reward] } : undefined;
}

function withReply({ steps, state, text: original }: Rollout, text: string): Rollout {
  return {
    text,
    state,
    steps: steps.map((step) => (step.type === 'text' && step.text === original ? { ...step, text } : step)),
  };
}

async function rewardOrFault(verify: () => Score | Promise<Score>): Promise<number | EpisodeFault> {
  try {
    return (await verify()).reward;
  } catch (error) {
    if (error instanceof EpisodeFault) return error;
    throw error;
  }
}
