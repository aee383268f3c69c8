// A fork server lives in two bubblewraps. The outer is a job's: it reaches what only our own user can, covers what is
// hidden and gives up root. The inner, started with no privilege, shows the image and nothing else. So no program of
// the image ever runs as root, and the image need not hold setpriv.
import { existsSync, lstatSync, readdirSync, readlinkSync } from 'node:fs';
import { cp, mkdir, mkdtemp, writeFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import type { Confinement } from '../contract/isolation.ts';
import { INSTALL_ROOT } from '../installation/installation.ts';
import { bubblewrapCommand } from '../isolation/bubblewrap.ts';
import type { Mount } from '../isolation/mounts.ts';
import { SYSTEM_PATH } from '../isolation/process-tree.ts';
import { imageFolder, makeReadable } from './image.ts';

export interface BubblewrapProvider {
  kind: 'bubblewrap';
  /** "host", a folder, or a tar, which may be gzipped. */
  image: string;
  confinement: Confinement;
  /** Where a tar is unpacked, once. */
  cacheDir: string;
}

const ID = '1000';
const STAGED = '/.sandbox';
const IMAGE = '/.image';
const HOST_FOLDERS = ['usr', 'bin', 'sbin', 'lib', 'lib32', 'lib64'];
const HOST_SETTINGS = /^(alternatives|ld\.so\..*|ld-musl-.*|python3[\d.]*|protocols|services)$/;
const NOT_FROM_THE_IMAGE = ['proc', 'sys', 'dev', 'tmp', basename(STAGED)];

const HOST_STAND_INS = {
  passwd: `sandbox:x:${ID}:${ID}::/tmp:/bin/sh\n`,
  group: `sandbox:x:${ID}:\n`,
  hosts: '127.0.0.1 localhost sandbox\n',
};

const VARIABLES = {
  PATH: SYSTEM_PATH,
  HOME: '/tmp',
  USER: 'sandbox',
  LANG: 'C.UTF-8',
  // A thread for each core of a large machine would pass the limits on processes and memory.
  OMP_NUM_THREADS: '1',
  OPENBLAS_NUM_THREADS: '1',
};

/** Readies the image, and gives the command that starts a fork server in it. */
export async function forkServerCommand(provider: BubblewrapProvider, scratchDir: string): Promise<string[]> {
  const { image, confinement, cacheDir } = provider;
  const folder = image === 'host' ? undefined : await imageFolder(image, cacheDir);
  const mounts: Mount[] = [
    { source: await stage(scratchDir), target: STAGED, access: 'read' },
    { source: confinement.bwrap, access: 'read' },
    // The kernel mounts a new /proc only where a whole one is in view, and bubblewrap covers parts of root's.
    { source: '/proc', target: '/.proc', access: 'write' },
    // bubblewrap builds its root on /tmp.
    { source: await mkdtemp(join(scratchDir, 'empty-')), target: '/tmp', access: 'read' },
    ...(folder ? [{ source: folder, target: IMAGE, access: 'read' } as const] : []),
  ];
  const start = `import sys; sys.path[0] = "${STAGED}"; from _sandbox.server import serve; serve()`;
  return [
    ...bubblewrapCommand(confinement, mounts),
    ...[confinement.bwrap, '--unshare-all', '--unshare-user', '--die-with-parent', '--new-session'],
    ...['--uid', ID, '--gid', ID, '--hostname', 'sandbox'],
    ...(folder ? imageMounts(folder) : hostMounts()),
    ...['--ro-bind', STAGED, STAGED, '--proc', '/proc', '--dev', '/dev', '--dir', '/tmp'],
    ...['--remount-ro', '/dev', '--remount-ro', '/', '--chdir', '/'],
    ...Object.entries(VARIABLES).flatMap((variable) => ['--setenv', ...variable]),
    ...['--', 'python3', '-c', start],
  ];
}

/** It copies the fork server, since the installation holds the examples' answers and so is never mounted. */
async function stage(scratchDir: string): Promise<string> {
  await mkdir(scratchDir, { recursive: true });
  const dir = await mkdtemp(join(scratchDir, 'sandbox-'));
  await cp(join(INSTALL_ROOT, 'python', 'tuneplane', '_sandbox'), join(dir, '_sandbox'), {
    recursive: true,
    filter: (path) => basename(path) !== '__pycache__',
  });
  for (const [name, content] of Object.entries(HOST_STAND_INS)) await writeFile(join(dir, name), content);
  await makeReadable(dir);
  return dir;
}

/** What the image "host" shows of this machine. */
export function hostPaths(): string[] {
  const settings = readdirSync('/etc').filter((name) => HOST_SETTINGS.test(name));
  const paths = [...HOST_FOLDERS.map((name) => `/${name}`), ...settings.map((name) => `/etc/${name}`)];
  return paths.filter((path) => existsSync(path));
}

function hostMounts(): string[] {
  return [
    ...hostPaths().flatMap((path) => show(path, path, path)),
    ...Object.keys(HOST_STAND_INS).flatMap((name) => ['--ro-bind', join(STAGED, name), `/etc/${name}`]),
  ];
}

function imageMounts(folder: string): string[] {
  return readdirSync(folder)
    .filter((name) => !NOT_FROM_THE_IMAGE.includes(name))
    .flatMap((name) => show(join(folder, name), join(IMAGE, name), `/${name}`));
}

/** A link stays a link, so that it resolves inside the sandbox and not on the host. */
function show(onHost: string, inOuter: string, target: string): string[] {
  return lstatSync(onHost).isSymbolicLink()
    ? ['--symlink', readlinkSync(onHost), target]
    : ['--ro-bind', inOuter, target];
}
