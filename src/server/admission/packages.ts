import { existsSync } from 'node:fs';
import { mkdir, rename } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { Readable } from 'node:stream';
import { TrainplaneError } from '../../contract/errors.ts';
import { MAX_PACKAGE_BYTES } from '../../contract/limits.ts';
import { unpackArchive } from '../../files/archive.ts';
import { hexOf, saveStream } from '../../files/digest.ts';
import type { HomeLayout } from '../../files/home.ts';
import { withTemporaryFolder } from '../../files/trees.ts';

/** Packages are kept per user, so that knowing a digest is never enough to have someone else's archive unpacked. */
export function packagePath(home: HomeLayout, user: string, digest: string): string {
  return join(home.packages, user, `${hexOf(digest)}.tar.gz`);
}

export function storePackage(home: HomeLayout, user: string, stream: Readable): Promise<string> {
  return withTemporaryFolder(home.incoming, async (dir) => {
    const upload = join(dir, 'package.tar.gz');
    const digest = await saveStream(stream.iterator({ destroyOnReturn: false }), upload, MAX_PACKAGE_BYTES);
    const path = packagePath(home, user, digest);
    // An archive that the runner would refuse is refused now, before there is a run.
    if (!existsSync(path)) await unpackArchive(upload, join(dir, 'trial'), MAX_PACKAGE_BYTES);
    await mkdir(dirname(path), { recursive: true });
    await rename(upload, path);
    return digest;
  });
}

export function requirePackage(home: HomeLayout, user: string, digest: string): void {
  if (existsSync(packagePath(home, user, digest))) return;
  throw new TrainplaneError('not_found', `You have uploaded no package ${digest}. POST it to /api/packages first.`);
}
