// Keeps a validation that may never end, such as a backtracking pattern's, from holding up the other sessions.
import { setTimeout as sleep } from 'node:timers/promises';
import { createContext, Script } from 'node:vm';
import pLimit from 'p-limit';

/** Ordinary arguments take microseconds. */
const FIRST_TRY_MS = 10;
const LAST_TRY_MS = 200;
const MAX_LAST_TRIES = 5;

export const OUT_OF_TIME = Symbol('out of time');

const script = new Script('work()');
const context = createContext({});
const oneAtATime = pLimit(1);

/** `work` may be stopped at any point and run again. Slow work queues, and gets at most half of the server's time. */
export async function withinTimeLimit<Result>(work: () => Result): Promise<Result | typeof OUT_OF_TIME> {
  const quick = runFor(FIRST_TRY_MS, work);
  if (quick !== OUT_OF_TIME) return quick;
  return oneAtATime(async () => {
    // A busy machine may have given the time to other processes, which is not the model's mistake.
    for (let tries = 0, spentMs = 0; tries < MAX_LAST_TRIES && spentMs < LAST_TRY_MS * 0.75; tries++) {
      await sleep(LAST_TRY_MS);
      const before = process.cpuUsage();
      const outcome = runFor(LAST_TRY_MS, work);
      if (outcome !== OUT_OF_TIME) return outcome;
      spentMs += process.cpuUsage(before).user / 1000;
    }
    return OUT_OF_TIME;
  });
}

function runFor<Result>(timeout: number, work: () => Result): Result | typeof OUT_OF_TIME {
  context.work = work;
  try {
    return script.runInContext(context, { timeout });
  } catch (error) {
    const isStackOverflow = error instanceof RangeError;
    if (isStackOverflow || (error as { code?: string }).code === 'ERR_SCRIPT_EXECUTION_TIMEOUT') return OUT_OF_TIME;
    throw error;
  } finally {
    context.work = undefined;
  }
}
