// The layers that lie between an image and a workspace's own.
import { lstatSync, readlinkSync } from 'node:fs';
import { chmod, mkdir, symlink, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { UnixUser } from '../../contract/isolation.ts';
import { chownTree, copyTree } from '../../files/trees.ts';
import { makeReadable } from '../../sandbox/image.ts';
import { RESOLVER } from './network.ts';

const FOLDERS = ['proc', 'dev', 'tmp'];
const SETTINGS = {
  'etc/hosts': '127.0.0.1 localhost workspace\n::1 localhost\n',
  'etc/resolv.conf': `nameserver ${RESOLVER}\n`,
  // apt checks that it has become another user, and a workspace has none.
  'etc/apt/apt.conf.d/00one-user': 'APT::Sandbox::User "root";\n',
};
const HOST_SETTINGS = { 'etc/passwd': 'root:x:0:0::/root:/bin/bash\n', 'etc/group': 'root:x:0:\n' };

/** What an engine would add to any image: mount points, and the network's settings. */
export async function buildFittings(dir: string, owner?: UnixUser): Promise<void> {
  for (const name of FOLDERS) await mkdir(join(dir, name));
  await writeFiles(dir, SETTINGS);
  await handOver(dir, owner);
  await chmod(join(dir, 'tmp'), 0o1777);
}

/** The image "host": a place for each of the machine's folders. It gives those that must be mounted there. */
export async function buildHostImage(dir: string, paths: string[], owner?: UnixUser): Promise<string[]> {
  await writeFiles(dir, HOST_SETTINGS);
  for (const name of ['root', 'var/tmp']) await mkdir(join(dir, name), { recursive: true });
  const mounted: string[] = [];
  for (const path of paths) {
    const [info, place] = [lstatSync(path), join(dir, path)];
    await mkdir(dirname(place), { recursive: true });
    if (info.isSymbolicLink()) await symlink(readlinkSync(path), place);
    else await (info.isDirectory() ? mkdir(place) : writeFile(place, ''));
    if (!info.isSymbolicLink()) mounted.push(path);
  }
  await handOver(dir, owner);
  return mounted;
}

export async function buildFiles(dir: string, workdir: string, files?: string, owner?: UnixUser): Promise<void> {
  await mkdir(join(dir, workdir), { recursive: true });
  if (files) await copyTree(files, join(dir, workdir));
  await handOver(dir, owner);
}

async function writeFiles(dir: string, files: Record<string, string>): Promise<void> {
  for (const [name, content] of Object.entries(files)) {
    await mkdir(dirname(join(dir, name)), { recursive: true });
    await writeFile(join(dir, name), content);
  }
}

async function handOver(dir: string, owner?: UnixUser): Promise<void> {
  await makeReadable(dir);
  if (owner) await chownTree(dir, owner);
}
