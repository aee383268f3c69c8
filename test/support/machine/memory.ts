import { readFileSync } from 'node:fs';
import { pathToFileURL } from 'node:url';

const PEAK_REPORTER = pathToFileURL(`${import.meta.dirname}/../../fixtures/machine/peak-memory.mjs`);

/** A Node process that is started with these variables dies if its heap needs more. */
export const withHeapOf = (mebibytes: number) => ({ NODE_OPTIONS: `--max-old-space-size=${mebibytes}` });

/** As `withHeapOf`, for a command that ends before it can be asked. `reportedPeakMib` reads its stderr. */
export const withReportedHeapOf = (mebibytes: number) => ({
  NODE_OPTIONS: `${withHeapOf(mebibytes).NODE_OPTIONS} --import ${PEAK_REPORTER}`,
});

export const reportedPeakMib = (stderr: string) => Number(/^peak KiB: (\d+)$/m.exec(stderr)?.[1]) / 1024;

/** The most that a process has ever had resident. Unlike the heap's cap, it counts buffers. */
export function peakMibOf(pid: number | undefined): number {
  return Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]) / 1024;
}
