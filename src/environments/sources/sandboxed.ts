import { TrainplaneError } from '../../contract/errors.ts';
import type { TreeOptions } from '../../isolation/process-tree.ts';

const HOST_PROC = '/.proc';
const KEPT_SETTINGS = ['/etc/ld.so.cache', '/etc/alternatives'];

/**
 * Puts a host of workers inside a second, unprivileged bubblewrap, as the sandbox's fork server is. From there each
 * worker can make namespaces of its own, which `python/tuneplane/_sources/sandboxed.py` does.
 */
export function sandboxed(tree: TreeOptions): TreeOptions {
  const { confinement, command, mounts, isOffline } = tree;
  if (!confinement)
    throw new TrainplaneError(
      'sandbox_unavailable',
      "This source executes the policy's code, which needs bubblewrap, and that does not work here. Install it.",
    );
  const settings = ['--tmpfs', '/etc', ...KEPT_SETTINGS.flatMap((path) => ['--ro-bind-try', path, path])];
  const inner = [
    ...[confinement.bwrap, '--unshare-user', '--unshare-pid', '--die-with-parent', '--dev-bind', '/', '/'],
    ...['--proc', '/proc', '--tmpfs', HOST_PROC, '--remount-ro', HOST_PROC],
    // Names and certificates are looked up in /etc while the source loads, if it may use the network.
    ...(isOffline ? [...settings, '--remount-ro', '/etc'] : []),
  ];
  return {
    ...tree,
    command: [...inner, '--', ...command],
    env: { ...tree.env, TUNEPLANE_SANDBOX_KEPT: JSON.stringify(mounts.map(({ source }) => source)) },
    mounts: [
      ...mounts,
      { source: confinement.bwrap, access: 'read' },
      // The kernel mounts a new /proc only where a whole one is in view, and bubblewrap covers parts of root's.
      { source: '/proc', target: HOST_PROC, access: 'write' },
    ],
  };
}
