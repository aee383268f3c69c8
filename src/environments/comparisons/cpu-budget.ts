import { runInNewContext } from 'node:vm';

/** What a built-in verifier may spend on one reply. It is CPU time, so a busy machine gives the same rewards. */
export const CPU_BUDGET_S = 2;
export const UNDECIDED = 'undecided';

/** Blocks its process, so only a worker may call it. `work` may be run more than once. */
export function withinCpuBudget<Result>(work: () => Result): Result | typeof UNDECIDED {
  // Node can only interrupt by the clock, so work that was given too little of the CPU starts over with more time.
  for (let timeout = CPU_BUDGET_S * 1100; ; ) {
    const before = process.cpuUsage();
    try {
      return runInNewContext('work()', { work }, { timeout: Math.ceil(timeout) });
    } catch (error) {
      if (Object(error).code !== 'ERR_SCRIPT_EXECUTION_TIMEOUT') throw error;
    }
    const { user, system } = process.cpuUsage(before);
    const spent = (user + system) / 1e6 / CPU_BUDGET_S;
    if (spent >= 1) return UNDECIDED;
    timeout *= 1.25 / Math.max(spent, 0.1);
  }
}
