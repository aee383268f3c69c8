import * as z from 'zod';
import { SPLITS } from '../../../contract/operation.ts';
import type { ExternalDriver } from '../../driver.ts';
import { contentsOf, exportTasks, FORMAT_KEYS, type Format, requireKnownEncoding } from '../native/packaging.ts';

/** An OpenEnv server in a container image. It can be published, and every job that names it is refused. */
export const image: ExternalDriver<Format & { image?: string }> = {
  name: 'image',
  selectedBy: () => 'protocol: openenv-image',
  keys: { ...FORMAT_KEYS, image: z.string().optional() },
  claims: ({ protocol }) => protocol === 'openenv-image',
  checkManifest(manifest, complain) {
    if (!manifest.image) complain('image', 'the protocol openenv-image needs this key. Add it.');
  },
  splitsOf: ({ tasks }) => SPLITS.filter((split) => tasks?.[split]),
  howToDeclare: (split) => `Add "tasks.${split}" to`,
  contentsOf,
  checkFolder: ({ tasks }) => requireKnownEncoding(tasks),
  exportTasks,
  whyNotHosted: "Trainplane does not host other parties' containers",
};
