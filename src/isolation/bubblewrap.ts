import type { Confinement, UnixUser } from '../contract/isolation.ts';
import { type Mount, mountArguments } from './mounts.ts';

/** The command that runs whatever follows it in its own mount, pid, IPC and host-name namespaces. */
export function bubblewrapCommand({ bwrap, user, hidden }: Confinement, mounts: Mount[], isOffline = false): string[] {
  const namespaces = ['--unshare-pid', '--unshare-ipc', '--unshare-uts', '--die-with-parent', '--new-session'];
  if (isOffline) namespaces.push('--unshare-net');
  const kernel = ['--proc', '/proc', '--dev', '/dev', '--perms', '1777', '--tmpfs', '/dev/shm'];
  const filesystem = [...kernel, ...mountArguments(mounts, hidden), '--remount-ro', '/', '--chdir', '/'];
  if (!user) return [bwrap, '--unshare-user', ...namespaces, ...filesystem, '--'];

  // Only root can reach a runtime under root's private home, so root makes the mounts, and then keeps just enough
  // to become the job's user for good. A user namespace would not do: its root is still root to the kernel.
  const enoughToLeaveRoot = ['CAP_SETUID', 'CAP_SETGID', 'CAP_SETPCAP'].flatMap((name) => ['--cap-add', name]);
  return [bwrap, ...namespaces, ...filesystem, '--cap-drop', 'ALL', ...enoughToLeaveRoot, '--', ...leaveRoot(user)];
}

/** The command with which root runs whatever follows it as this user, for good. */
export function leaveRoot(user: UnixUser): string[] {
  const groups = user.groups?.length ? `--groups=${user.groups.join(',')}` : '--clear-groups';
  return [
    ...['setpriv', `--reuid=${user.uid}`, `--regid=${user.gid}`, groups],
    ...['--inh-caps=-all', '--bounding-set=-all', '--no-new-privs'],
  ];
}
