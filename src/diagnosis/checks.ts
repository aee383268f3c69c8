// What `tp env check` concludes from probing every task.
import type { Check } from '../contract/api/checks.ts';
import type { Split } from '../contract/operation.ts';
import { SOLUTION_SHAPE } from '../environments/comparisons/known-replies.ts';
import { constantReward, type Probe, type Result } from './prober.ts';

const EXAMPLES = 3;
const SAME_FOR_ALL =
  'Every reply scored the same. Either the verifier is constant, or it wants the answer in a form of its own.';

const NO_REWARD_WITHOUT_CALL =
  'Episodes start, and no step was tried. One in which the policy calls no tool has no reward, and is a fault. ' +
  'To score it, set "unfinished_reward" under "source".';

export interface Trial extends Probe {
  split: Split;
  /** What the reference, or else the wrong reply, got when it was played twice. */
  repeats: [Result, Result];
}

export const VERIFIER_CHECKS = ['reference', 'wrong', 'empty', 'repeatable', 'not_constant'];

export function checksOf(trials: Trial[], rewardRange: [number, number] | undefined, needsToolCall = false): Check[] {
  if (needsToolCall && trials.every(isOnlyUnscored))
    return VERIFIER_CHECKS.map((name) => ({
      name,
      status: 'skipped',
      message: name === 'empty' ? NO_REWARD_WITHOUT_CALL : whyNoReference(trials),
    }));
  const referenced = trials.filter(({ reference }) => reference);
  const rewards = trials.flatMap(({ reference, wrong, empty }) => [reference?.result, wrong, empty].filter(isReward));
  const seen = rewards.reduce<[number, number]>(
    ([low, high], one) => [Math.min(low, one), Math.max(high, one)],
    [Infinity, -Infinity],
  );
  const [worst, best] = rewardRange ?? (seen[0] < seen[1] ? seen : [0, 1]);
  const scoresWell = (result: Result | undefined): result is number => isReward(result) && result > (worst + best) / 2;
  const skip = (name: string): Check => ({ name, status: 'skipped', message: whyNoReference(trials) });

  const reference = verdict(
    'reference',
    trials.filter((one) => one.reference || one.lack === 'unreadable solution'),
    'scores well',
    (one) => {
      if (!one.reference) return `its solution cannot be read. Write it like ${SOLUTION_SHAPE}`;
      const { source, result } = one.reference;
      const hint =
        source === 'answer' && isReward(result) ? '. If the verifier wants a form of its own, add a "solution"' : '';
      return scoresWell(result) ? undefined : `its ${source} ${told(result)}, where ${best} is the best${hint}`;
    },
  );
  const worse = (name: 'wrong' | 'empty') =>
    verdict(
      name,
      trials.filter((one) => scoresWell(one.reference?.result) || !isReward(one[name])),
      'scores worse',
      (one) => {
        const [result, right] = [one[name], one.reference?.result];
        // If the reference faults too, the reply is not the cause.
        if (!isReward(result) && right !== undefined && !isReward(right)) return `the ${name} reply ${told(result)}`;
        if (!isReward(result))
          return `the ${name} reply ${told(result)}. A bad reply must get a low reward, and not raise`;
        return result < Number(right) ? undefined : `the ${name} reply scores ${result}, and the reference ${right}`;
      },
    ) ??
    (referenced.length > 0
      ? { ...skip(name), message: 'No reference scores well, so there is nothing to be worse than.' }
      : skip(name));
  const repeatable = verdict('repeatable', trials, 'scores the same twice', ({ repeats: [first, second] }) =>
    told(first) === told(second) ? undefined : `the same reply ${told(first)}, and then ${told(second)}`,
  );
  const unreferenced = trials.length - referenced.length;
  if (reference && unreferenced > 0)
    reference.message += ` ${unreferenced} more have no usable reference, and were not tried.`;
  return [
    reference ?? skip('reference'),
    worse('wrong'),
    worse('empty'),
    repeatable ?? skip('repeatable'),
    constancy(trials, rewards) ??
      (referenced.length > 0 ? { ...skip('not_constant'), message: SAME_FOR_ALL } : skip('not_constant')),
  ];
}

/** Its plain replies were played to their end, and only then found to have no reward. */
function isOnlyUnscored({ reference, wrong, empty }: Trial): boolean {
  return !reference && [wrong, empty].every((result) => !isReward(result) && result.source === 'verifier');
}

function constancy(trials: Trial[], rewards: number[]): Check | undefined {
  const [name, reward] = ['not_constant', constantReward(trials)];
  if (reward !== undefined)
    return {
      name,
      status: 'failed',
      message: `The verifier is constant: every reply scores ${reward}, even a wrong or an empty one.`,
    };
  return new Set(rewards).size > 1 ? { name, status: 'passed', message: 'The reward varies.' } : undefined;
}

function verdict(
  name: string,
  trials: Trial[],
  goal: string,
  problemOf: (one: Trial) => string | undefined,
): Check | undefined {
  if (trials.length === 0) return undefined;
  const problems = trials.flatMap((one) => {
    const problem = problemOf(one);
    return problem ? [`${one.split} task ${one.task.index} (${one.task.visible.task_id}): ${problem}.`] : [];
  });
  const subject = { reference: 'The reference', wrong: 'A wrong reply', empty: 'An empty reply' }[name] ?? 'A reply';
  const tasks = trials.length === 1 ? '1 task' : `${trials.length} tasks`;
  if (problems.length === 0) return { name, status: 'passed', message: `${subject} ${goal}, on ${tasks}.` };
  const summary = `It fails on ${problems.length} of ${tasks}.`;
  return { name, status: 'failed', message: [summary, ...problems.slice(0, EXAMPLES)].join('\n') };
}

function whyNoReference(trials: Trial[]): string {
  return trials.some(({ lack }) => lack === 'answer is not enough')
    ? 'An answer alone cannot score here, as the verifier needs tool calls, code or a pattern. Give the tasks a "solution".'
    : 'The tasks have no reference answers. If you write their files, give them an "answer" or a "solution".';
}

function told(result: Result): string {
  if (isReward(result)) return `scores ${result}`;
  const cause = result.detail
    ?.trim()
    .split('\n')
    .findLast((line) => /^\w*(Error|Exception|Fault)\b/.test(line));
  return `makes the ${result.source} fail (${cause ?? result.message})`;
}

function isReward(result: unknown): result is number {
  return typeof result === 'number';
}
