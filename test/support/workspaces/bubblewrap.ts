import { existsSync, mkdtempSync, readdirSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll } from 'vitest';
import { removeTree } from '../../../src/files/trees.ts';
import { probeConfinement } from '../../../src/isolation/probe.ts';
import { findProcess, listProcesses } from '../../../src/isolation/process-table.ts';
import { bubblewrap } from '../../../src/workspaces/bubblewrap/definition.ts';
import { commandLine } from '../machine/processes.ts';
import type { WorkspaceSubject } from './contract.ts';

/** `imageIn` gives "host" or makes an image in the folder. */
export function bubblewrapSubject(imageIn: (dir: string) => string): WorkspaceSubject {
  const dir = mkdtempSync(join(tmpdir(), 'workspaces-'));
  const [scratchDir, cacheDir, defaultImage] = [join(dir, 'scratch'), join(dir, 'cache'), imageIn(dir)];
  afterAll(() => removeTree(dir));
  return {
    hasWritableSystem: defaultImage !== 'host',
    async start() {
      const { confinement } = await probeConfinement({ hidden: [] });
      const site = { defaultImage, scratchDir, cacheDir, confinement, tag: 'contract', onNotice: () => {} };
      return bubblewrap.start({ kind: 'bubblewrap' }, site);
    },
    async destroy(line) {
      let found = listProcesses().find(({ pid }) => commandLine(pid) === `${line.replaceAll(' ', '\0')}\0`);
      while (found && found.parent !== process.pid) found = findProcess(found.parent);
      if (found) process.kill(found.pid, 'SIGKILL');
    },
    leftovers: async () => (existsSync(scratchDir) ? readdirSync(scratchDir) : []),
  };
}
