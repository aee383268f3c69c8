import { formatCount } from './limits.ts';

/** Why an episode gives no row of a dataset. One that has several reasons is counted under the first. */
export const LEFT_OUT_REASONS = {
  validation: 'played for validation',
  faulted: 'faulted',
  abandoned: 'abandoned',
  cut_off: 'cut off by a limit on tokens',
  too_large: 'too large to store',
  empty: 'without a prompt or a turn of the policy',
  malformed: 'with tool arguments that are no JSON object, or calls that the trainer did not send',
  unpaired: 'without a differently rewarded rollout of the same task to pair with',
};

export type LeftOutReason = keyof typeof LEFT_OUT_REASONS;
export type LeftOut = Record<LeftOutReason, number>;

export const LEFT_OUT_KEYS = Object.keys(LEFT_OUT_REASONS) as LeftOutReason[];

/** Such as "3 faulted, 1 abandoned". It is empty if nothing was left out. */
export function leftOutText(counts: LeftOut): string {
  return LEFT_OUT_KEYS.filter((reason) => counts[reason] > 0)
    .map((reason) => `${formatCount(counts[reason])} ${LEFT_OUT_REASONS[reason]}`)
    .join(', ');
}
