import { existsSync, utimesSync } from 'node:fs';
import { mkdir, rename } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { Readable } from 'node:stream';
import { unpackArchive } from '../../archives/archive.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import { MAX_PACKAGE_BYTES } from '../../contract/limits.ts';
import { listFiles } from '../../files/list-files.ts';
import { withTemporaryFolder } from '../../files/trees.ts';
import type { HomeLayout } from '../../installation/home.ts';
import { packagePath } from '../archives/paths.ts';
import { hasCurrentPrints, printsKey, storeContentPrints } from '../archives/prints.ts';
import { receiveArchive } from '../archives/upload.ts';

export function storePackage(home: HomeLayout, user: string, stream: Readable): Promise<string> {
  return withTemporaryFolder(home.incoming, async (dir) => {
    const upload = join(dir, 'package.tar.gz');
    const digest = await receiveArchive(stream, upload, MAX_PACKAGE_BYTES);
    const path = packagePath(home, user, digest);
    // An archive that the runner would refuse is refused now, before there is a run.
    if (!existsSync(path) || !hasCurrentPrints(home, printsKey(digest, 'files'))) {
      const root = join(dir, 'files');
      await unpackArchive(upload, root, { maxBytes: MAX_PACKAGE_BYTES });
      const files = await listFiles({ root, folders: ['.'] });
      await storeContentPrints(
        home,
        printsKey(digest, 'files'),
        root,
        files.map((file) => file.path),
        MAX_PACKAGE_BYTES,
      );
    }
    await mkdir(dirname(path), { recursive: true });
    await rename(upload, path);
    return digest;
  });
}

export function requirePackage(home: HomeLayout, user: string, digest: string): void {
  const path = packagePath(home, user, digest);
  if (existsSync(path)) {
    // The sweep spares a package that was touched lately, so it lasts until its run is stored.
    utimesSync(path, new Date(), new Date());
    return;
  }
  throw new TrainplaneError('not_found', `You have uploaded no package ${digest}. POST it to /api/packages first.`);
}
