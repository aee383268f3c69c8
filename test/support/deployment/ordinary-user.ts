import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { chownTree } from '../../../src/files/trees.ts';
import { INSTALL_ROOT } from '../../../src/installation/installation.ts';
import type { Deployment } from './deployment.ts';

const SOMEONE = { uid: 54_321, gid: 54_321 };

/** Whom to become, unless the tester is an ordinary user already. */
export const ordinaryUser = process.getuid?.() === 0 ? SOMEONE : undefined;

/** The checkout may lie where only root can read, so the ordinary user gets an installation of their own. */
export async function handToOrdinaryUser(site: Deployment, user = SOMEONE): Promise<void> {
  if (process.getuid?.() !== 0) return;
  const root = join(site.dir, 'installation');
  const modules = ['libsql', '@libsql', '@neon-rs', 'detect-libc'].map((name) => `node_modules/${name}`);
  for (const part of ['package.json', 'bin', 'dist', 'python', ...modules]) {
    cpSync(join(INSTALL_ROOT, part), join(root, part), { recursive: true });
  }
  // Only its own user can reach the tests' PostgreSQL, so this server keeps to SQLite.
  site.env.TUNEPLANE_DATABASE_URL = undefined;
  site.launcher = { ...site.launcher, root, options: user };
  await chownTree(site.dir, user);
}
