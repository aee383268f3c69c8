import { mkdir } from 'node:fs/promises';
import { homedir } from 'node:os';
import { resolve } from 'node:path';
import type { Machine } from '../../environments/site.ts';
import { homeLayout } from '../../installation/home.ts';
import { probeConfinement } from '../../isolation/probe.ts';
import { detectRuntimeOrNode } from '../../isolation/runtime.ts';
import { warn } from '../output/result.ts';

/** How the code of the environment in `dir` is run here: confined as a run would have it, if that works. */
export async function authorsMachine(dir: string, scratchDir: string, needsPython: boolean): Promise<Machine> {
  const { home, state, requirements: requirementsCache } = homeLayout();
  await mkdir(state, { recursive: true, mode: 0o700 });
  const hidden = [home, homedir(), resolve(dir)];
  const [probe, runtime] = await Promise.all([
    probeConfinement({ bwrap: process.env.TUNEPLANE_BWRAP || undefined, hidden }),
    detectRuntimeOrNode(hidden, (failure) => {
      if (needsPython) throw failure;
    }),
  ]);
  if (!probe.confinement) warn([`${probe.problem}, so plugins run unconfined.`]);
  return { scratchDir, requirementsCache, runtime, confinement: probe.confinement, tag: 'serve' };
}
