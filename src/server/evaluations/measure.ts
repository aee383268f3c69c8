import type { Measurement } from '../../contract/api/evaluations.ts';
import { type AttemptRow, rewardsByTask } from './attempts.ts';
import { clusteredInterval, mean, passAtK, type Range } from './statistics.ts';

export interface Design {
  tasks: number;
  samples: number;
  /** As the environment declares it. Rewards outside it widen it. */
  range: Range;
}

export function measure(attempts: AttemptRow[], { tasks, samples, range }: Design): Measurement {
  const byTask = [...rewardsByTask(attempts).values()];
  const rewards = byTask.flat();
  const [worst, best] = rewards.reduce<Range>(
    ([low, high], reward) => [Math.min(low, reward), Math.max(high, reward)],
    range,
  );
  const [wanted, sum] = [tasks * samples, rewards.reduce((total, reward) => total + reward, 0)];
  const lacking = wanted - rewards.length;
  const faulted = attempts.filter(({ status }) => status === 'faulted').length;
  const ks = [1, 2, 4, 5, 8, 10, 16, 32, 64, 100, 128, 256, 512].filter((k) => k < samples).concat(samples);
  const passes = byTask.map((ofTask) => ofTask.filter((reward) => reward === best).length);
  return {
    score: lacking ? null : sum / wanted,
    interval: lacking ? null : clusteredInterval(byTask, [worst, best]),
    bounds: [(sum + lacking * worst) / wanted, (sum + lacking * best) / wanted],
    reward_range: [worst, best],
    pass_at_k: lacking
      ? null
      : Object.fromEntries(ks.map((k) => [k, mean(passes.map((passed) => passAtK(samples, passed, k)))])),
    ...{ tasks, samples, scored: rewards.length, faulted, missing: lacking - faulted },
  };
}
