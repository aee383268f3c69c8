import { join } from 'node:path';

/** A Node process that is started with these variables finds its clock at `time`, and running on from there. */
export function withClockAt(time: string): NodeJS.ProcessEnv {
  // This process may be shifted itself, and the new shift replaces that one.
  const trueNow = Date.now() - Number(process.env.CLOCK_SHIFT_MS ?? 0);
  return {
    NODE_OPTIONS: `--require "${join(import.meta.dirname, 'shift.cjs')}"`,
    CLOCK_SHIFT_MS: String(Date.parse(time) - trueNow),
  };
}
