import type { Measurement } from '../../contract/api/evaluations.ts';
import { isOutdated } from '../../contract/verifier-revision.ts';
import { type AttemptRow, rewardsByTask } from './attempts.ts';
import type { Breakdown } from './breakdown.ts';
import { clusteredInterval, mean, passAtK, type Range, widened } from './statistics.ts';

export interface Design {
  tasks: number;
  samples: number;
  /** As the environment declares it. Rewards outside it widen it. */
  range: Range;
  /** Of a built-in verifier. A reward from an older revision is left out, so that no score mixes the two. */
  revision: number | null;
}

export function measure(
  counted: AttemptRow[],
  { tasks, samples, range, revision }: Design,
): Omit<Measurement, keyof Breakdown> {
  const attempts = counted.filter((attempt) => !isOutdated(attempt, revision));
  const byTask = [...rewardsByTask(attempts).values()];
  const rewards = byTask.flat();
  const [worst, best] = widened(range, rewards);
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
    tasks,
    samples,
    scored: rewards.length,
    faulted,
    missing: lacking - faulted,
    outdated: counted.length - attempts.length,
    undecided: attempts.filter(({ undecided }) => undecided).length,
    unreadable: attempts.filter(({ unreadable }) => unreadable).length,
    truncated: attempts.filter(({ cut_off, status }) => cut_off && status === 'scored').length,
    tokens: { prompt: sumOf(counted, 'prompt_tokens'), completion: sumOf(counted, 'completion_tokens') },
    verifier_revision: revision,
  };
}

function sumOf(attempts: AttemptRow[], column: 'prompt_tokens' | 'completion_tokens'): number | null {
  const counts = attempts.flatMap((attempt) => attempt[column] ?? []);
  return counts.length > 0 ? counts.reduce((total, count) => total + count, 0) : null;
}
