import { execFileSync } from 'node:child_process';
import { chmodSync, chownSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import type { Deployment } from '../deployment/deployment.ts';

const STANDARD = { null: '1 3', zero: '1 5', full: '1 7', random: '1 8', urandom: '1 9', tty: '5 0' };

/**
 * Starts the site's server in a mount namespace whose /dev is a folder of the test's. A device that is added there is
 * the null device under another name, which the kernel opens or refuses by its mode and group as it would a GPU's.
 */
export function startWithOwnDevices(site: Deployment) {
  const { launcher, env, project } = site;
  const dir = site.folder({ 'shm/.keep': '' });
  const add = (name: string, { mode = 0o666, gid = 0, numbers = STANDARD.null } = {}) => {
    execFileSync('mknod', [join(dir, name), 'c', ...numbers.split(' ')]);
    chownSync(join(dir, name), 0, gid);
    chmodSync(join(dir, name), mode);
  };
  for (const [name, numbers] of Object.entries(STANDARD)) add(name, { numbers });
  symlinkSync('/proc/self/fd', join(dir, 'fd'));
  const start = [launcher.node, join(launcher.root, 'bin', 'tp'), 'server', 'start'];
  const inside = ['sh', '-c', 'mount --bind "$0" /dev && exec "$@"', dir, ...start];
  execFileSync('unshare', ['--mount', ...inside], { env, cwd: project, stdio: 'ignore' });
  return { dir, add };
}
