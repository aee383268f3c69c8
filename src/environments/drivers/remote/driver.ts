import * as z from 'zod';
import { TrainplaneError } from '../../../contract/errors.ts';
import { httpUrl, MANIFEST_FILE } from '../../../contract/manifest.ts';
import { PLAY_KEYS, type PlayRules, seedCount } from '../../../contract/openenv-play.ts';
import { SPLITS, type Split } from '../../../contract/operation.ts';
import type { ExternalDriver } from '../../driver.ts';
import { contentsOf, exportTasks, FORMAT_KEYS, type Format, requireKnownEncoding } from '../native/packaging.ts';

const url = z.union([httpUrl, z.strictObject({ train: httpUrl, eval: httpUrl.optional() })]).optional();

const seeds = z
  .strictObject({ train: seedCount, eval: seedCount }, 'write a count for each split, as in {train: 1000, eval: 100}.')
  .partial()
  .optional();

type Own = Format & PlayRules & { url?: z.output<typeof url>; seeds?: z.output<typeof seeds> };

/** Someone's OpenEnv service, which the job talks to directly. Tasks beside it are checked and stored, and never served. */
export const remote: ExternalDriver<Own> = {
  name: 'remote',
  selectedBy: () => 'protocol: openenv-remote',
  keys: { ...FORMAT_KEYS, ...PLAY_KEYS, url, seeds },
  claims: ({ protocol }) => protocol === 'openenv-remote',
  checkManifest(manifest, complain) {
    if (!manifest.url) complain('url', 'the protocol openenv-remote needs this key. Add it.');
  },
  splitsOf: (manifest) => SPLITS.filter((split) => urlsOf(manifest)[split]),
  howToDeclare: () => 'Write "url: {train: ..., eval: ...}" in',
  contentsOf,
  checkFolder(manifest) {
    requireDistinctUrls(manifest);
    requireKnownEncoding(manifest.tasks);
  },
  exportTasks,
  whyNotHosted: 'that is not served from here',
  urlOf: (manifest, split) => urlsOf(manifest)[split],
  playOf: (manifest, split) => ({
    ...z.object(PLAY_KEYS).parse(manifest),
    seeds: manifest.seeds?.[split],
    max_steps: manifest.max_steps,
    // One step of a stock environment both acts and scores.
    step_timeout_s: manifest.timeouts.tool + manifest.timeouts.verify,
  }),
};

/** A single URL is for training alone. */
function urlsOf(manifest: Own): Partial<Record<Split, string>> {
  return typeof manifest.url === 'string' ? { train: manifest.url } : (manifest.url ?? {});
}

function requireDistinctUrls(manifest: Own): void {
  const { train, eval: heldOut } = urlsOf(manifest);
  if (!train || !heldOut || serviceAt(train) !== serviceAt(heldOut)) return;
  throw new TrainplaneError(
    'split_overlap',
    `${MANIFEST_FILE}: url.train and url.eval are the same service, so nothing would be held out. ` +
      'Give the eval split a URL of its own, or leave it out.',
  );
}

function serviceAt(address: string): string {
  const { hostname, port, pathname, search } = new URL(address);
  return `${hostname.replace(/\.$/, '')}:${port}${pathname.replace(/\/+/g, '/').replace(/\/$/, '')}${search}`;
}
