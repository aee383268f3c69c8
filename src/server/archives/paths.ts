import { join } from 'node:path';
import { hexOf } from '../../files/digest.ts';
import type { HomeLayout } from '../../installation/home.ts';

export function archivePath(home: HomeLayout, digest: string): string {
  return join(home.archives, `${hexOf(digest)}.tar.gz`);
}

/** Packages are kept per user, so that knowing a digest is never enough to have someone else's archive unpacked. */
export function packagePath(home: HomeLayout, user: string, digest: string): string {
  return join(home.packages, user, `${hexOf(digest)}.tar.gz`);
}
