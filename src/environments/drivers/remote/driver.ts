import { TrainplaneError } from '../../../contract/errors.ts';
import { MANIFEST_FILE, type Manifest } from '../../../contract/manifest.ts';
import type { Split } from '../../../contract/operation.ts';

/** A single URL is for training alone. */
export function remoteUrls({ url }: Pick<Manifest, 'url'>): Partial<Record<Split, string>> {
  return typeof url === 'string' ? { train: url } : (url ?? {});
}

export function requireDistinctUrls(manifest: Manifest): void {
  const { train, eval: heldOut } = remoteUrls(manifest);
  if (!train || !heldOut || serviceAt(train) !== serviceAt(heldOut)) return;
  throw new TrainplaneError(
    'split_overlap',
    `${MANIFEST_FILE}: url.train and url.eval are the same service, so nothing would be held out. ` +
      'Give the eval split a URL of its own, or leave it out.',
  );
}

function serviceAt(url: string): string {
  const { hostname, port, pathname, search } = new URL(url);
  return `${hostname.replace(/\.$/, '')}:${port}${pathname.replace(/\/+/g, '/').replace(/\/$/, '')}${search}`;
}
