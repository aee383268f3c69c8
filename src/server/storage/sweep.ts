import { measureRuns } from '../registry/run-sizes.ts';
import { sweepPushes } from '../registry/volume-files.ts';
import { removeLeftOutputs } from '../runs/delete.ts';
import type { Services } from '../services/services.ts';
import { clearRemoved } from './clear.ts';
import { removeUnneededPackages } from './packages.ts';
import { tryEach } from './try-each.ts';
import { forgetUnreadContents, forgetUnrecordedContents } from './volume-history.ts';

/** Finishes what was cut short, and frees what nothing needs. Any number of servers may do it at once. */
export function sweepStorage(services: Services): Promise<void> {
  const steps = [
    clearRemoved,
    removeLeftOutputs,
    sweepPushes,
    measureRuns,
    removeUnneededPackages,
    forgetUnreadContents,
    forgetUnrecordedContents,
  ];
  return tryEach(steps.map((step) => () => step(services)));
}
