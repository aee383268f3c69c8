// A task is the unit throughout: its attempts are alike, so counting each as a draw would claim too much.
import jStat from 'jstat';

export type Range = [number, number];

const Z = 1.959963984540054;

export function mean(values: number[]): number {
  return values.reduce((sum, value) => sum + value, 0) / values.length;
}

export function widened(range: Range, values: number[]): Range {
  return values.reduce<Range>(([low, high], value) => [Math.min(low, value), Math.max(high, value)], range);
}

/** The 95% interval of the mean of the tasks' means. `rewards` has a list for each task. */
export function clusteredInterval(rewards: number[][], [worst, best]: Range): Range {
  const means = rewards.map(mean);
  if (rewards.some((ofTask) => ofTask.some((reward) => reward !== worst && reward !== best)))
    return studentInterval(means, [worst, best]);
  // Pass or fail: near either end a symmetric interval covers too rarely, and at the end it has no width.
  const shares = means.map((value) => (value - worst) / (best - worst));
  const [share, tasks, attempts] = [mean(shares), rewards.length, rewards.reduce((sum, { length }) => sum + length, 0)];
  const spread = mean(shares.map((value) => (value - share) ** 2));
  // So many independent attempts would give the variance that the tasks show, less what estimating it costs.
  const effective =
    share % 1 === 0 || tasks < 2 ? tasks : ((tasks * share * (1 - share)) / spread) * (Z / studentQuantile(tasks)) ** 2;
  const [low, high] = wilsonInterval(share, Math.min(Math.max(effective, tasks), attempts));
  return [worst + low * (best - worst), worst + high * (best - worst)];
}

/** Student's 95% interval of the mean, within what is possible. */
export function studentInterval(values: number[], [lowest, highest]: Range): Range {
  if (values.length < 2) return [lowest, highest];
  const centre = mean(values);
  if (values.every((value) => Math.abs(value - centre) <= 1e-12 * (highest - lowest))) {
    // All alike would give no width. So large a share of tasks could still be otherwise, and by chance not be among these.
    const unseen = 1 - 0.025 ** (1 / values.length);
    return [centre - unseen * (centre - lowest), centre + unseen * (highest - centre)];
  }
  const error = Math.sqrt(mean(values.map((value) => (value - centre) ** 2)) / (values.length - 1));
  const reach = studentQuantile(values.length) * error;
  return [Math.max(lowest, centre - reach), Math.min(highest, centre + reach)];
}

/** The chance that k of a task's attempts, drawn without replacement, hold one that passed. */
export function passAtK(attempts: number, passed: number, k: number): number {
  let allFail = 1;
  for (let drawn = 0; drawn < k; drawn++) allFail *= Math.max(0, attempts - passed - drawn) / (attempts - drawn);
  return 1 - allFail;
}

function wilsonInterval(share: number, size: number): Range {
  const pull = Z ** 2 / size;
  const [centre, reach] = [share + pull / 2, Z * Math.sqrt((share * (1 - share) + pull / 4) / size)];
  return [share === 0 ? 0 : (centre - reach) / (1 + pull), share === 1 ? 1 : (centre + reach) / (1 + pull)];
}

function studentQuantile(size: number): number {
  return jStat.studentt.inv(0.975, size - 1);
}
