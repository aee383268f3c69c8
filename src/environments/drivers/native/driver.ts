import * as z from 'zod';
import { SPLITS } from '../../../contract/operation.ts';
import type { HostedDriver } from '../../driver.ts';
import { workspaceSchema } from '../../workspaces/declaration.ts';
import { checkHarness } from './check-harness.ts';
import { contentsOf, exportTasks, FORMAT_KEYS, type Format, requireKnownEncoding } from './packaging.ts';
import { traitsOf } from './traits.ts';

/** Our own format: task files, an optional class of tools, and a verifier. */
export const native: HostedDriver<Format> = {
  name: 'native',
  selectedBy: (key) => `protocol: ${key === 'harness' ? 'nemo-gym' : 'openenv'}`,
  keys: { ...FORMAT_KEYS, harness: z.string().optional(), workspace: workspaceSchema },
  claims: ({ protocol }) => protocol === 'openenv' || protocol === 'nemo-gym',
  checkManifest({ protocol, tasks, verifier, harness }, complain) {
    for (const [key, value] of Object.entries({ tasks, verifier })) {
      if (!value) complain(key, `the protocol ${protocol} needs this key. Add it.`);
    }
    if (harness !== undefined && protocol !== 'nemo-gym')
      complain('harness', 'this key belongs to "protocol: nemo-gym". Set that protocol, or remove the key.');
  },
  splitsOf: ({ tasks }) => SPLITS.filter((split) => tasks?.[split]),
  howToDeclare: (split) => `Add "tasks.${split}" to`,
  contentsOf,
  checkFolder(manifest, shared) {
    requireKnownEncoding(manifest.tasks);
    checkHarness(manifest, shared);
  },
  exportTasks,
  settingsOf: ({ tasks, tools, verifier, workspace, unreadable_reply }) => ({
    tools,
    verifier,
    workspace,
    unreadable_reply,
    group_by: tasks?.group_by,
  }),
  traitsOf,
  load: async (site, listeners) => (await import('./load.ts')).load(site, listeners),
};
