import { existsSync, lstatSync, readlinkSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import type { Mount } from '../contract/isolation.ts';
import { isWithin, resolveLinks } from '../files/paths.ts';

export type { Mount };

const SYSTEM_FOLDERS = ['/usr', '/bin', '/sbin', '/lib', '/lib32', '/lib64', '/etc', '/sys', '/nix/store'];
const BIND_FLAG = { read: '--ro-bind', write: '--bind', device: '--dev-bind' } as const;

interface Layer {
  target: string;
  /** The host folder that shows at the target; none for a cover. */
  source?: string;
  args: string[];
}

/**
 * bubblewrap's arguments for a file system of the system's folders and `mounts`, and nothing else. Where a mount
 * contains a `hidden` folder, an empty one covers it; a mount inside a hidden folder still shows.
 */
export function mountArguments(mounts: Mount[], hidden: string[]): string[] {
  const system = SYSTEM_FOLDERS.filter((folder) => existsSync(folder));
  const links = system.filter((folder) => lstatSync(folder).isSymbolicLink());
  const readable = [...system.filter((folder) => !links.includes(folder)), ...resolverFolder()];
  const binds = [...readable.map((source): Mount => ({ source, access: 'read' })), ...mounts].map(bindLayer);
  const covers = binds.flatMap((bind) => coversIn(bind, hidden.map(resolveLinks)));

  const applied: Layer[] = [];
  for (const layer of [...binds, ...covers].sort((a, b) => a.target.length - b.target.length)) {
    const below = applied.findLast((other) => isWithin(layer.target, other.target));
    if (!isRedundant(layer, below)) applied.push(layer);
  }
  // Left to itself, bubblewrap makes a mount's parents private, and root's job could not get through them.
  const layers = applied.flatMap(({ target, args }) => ['--dir', dirname(target), ...args]);
  return [...links.flatMap((link) => ['--symlink', readlinkSync(link), link]), ...layers];
}

/** Whether it lies in the system's folders, which every confined process can read. */
export function isShownToAll(path: string): boolean {
  const real = resolveLinks(path);
  return SYSTEM_FOLDERS.some((folder) => isWithin(real, resolveLinks(folder)));
}

function bindLayer({ source, access, ...mount }: Mount): Layer {
  const real = resolveLinks(source);
  // Links in the system's folders show inside too, so it is their destination that has to exist.
  const target = mount.target ?? (SYSTEM_FOLDERS.some((folder) => isWithin(source, folder)) ? real : source);
  return { target, source: real, args: [BIND_FLAG[access], real, target] };
}

function coversIn({ source, target }: Layer, hidden: string[]): Layer[] {
  return hidden
    .filter((folder) => source && folder !== source && isWithin(folder, source) && existsSync(folder))
    .map((folder) => join(target, relative(source ?? '', folder)))
    .map((cover) => ({ target: cover, args: ['--tmpfs', cover] }));
}

/** A read-only mount of what already shows there adds nothing. */
function isRedundant(layer: Layer, below: Layer | undefined): boolean {
  if (!below) return false;
  if (!layer.source) return !below.source;
  const shown = below.source && join(below.source, relative(below.target, layer.target));
  return layer.args[0] === BIND_FLAG.read && below.args[0] === BIND_FLAG.read && shown === layer.source;
}

/** systemd keeps the real resolv.conf under /run. */
function resolverFolder(): string[] {
  const real = resolveLinks('/etc/resolv.conf');
  if (isWithin(real, '/etc') || !existsSync(real)) return [];
  return [isWithin(real, '/run/systemd/resolve') ? dirname(real) : real];
}
