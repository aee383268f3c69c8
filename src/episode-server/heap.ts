import { setFlagsFromString } from 'node:v8';

/** V8 lets a heap reach four times what is alive. With thousands of sessions, most of that would be ended episodes. */
export function keepHeapSmall(): void {
  setFlagsFromString('--heap-growing-percent=30');
  // The code cache is written at exit, and is taken only by a process with the same flags.
  process.prependOnceListener('exit', () => setFlagsFromString('--heap-growing-percent=0'));
}
