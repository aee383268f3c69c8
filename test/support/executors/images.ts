// Images made of this machine's own programs, so that no registry is needed.
import { execFileSync } from 'node:child_process';
import { chmodSync, cpSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { digestOf } from '../../../src/files/digest.ts';

/** BusyBox alone: no Node, no Python, and not even a C library. */
export const PLAIN_IMAGE = 'localhost/plain:1';
/** That with Python and bubblewrap, for plugins and the sandbox. */
export const PYTHON_IMAGE = 'localhost/python:1';
/** That with bash, coreutils and tar, for workspaces. It is made only on request. */
export const BASH_IMAGE = 'localhost/bash:1';
export const PAUSE_IMAGE = 'localhost/pause:1';

const output = (program: string, ...args: string[]) => execFileSync(program, args, { encoding: 'utf8' }).trim();

/** Writes an archive for `docker load` and `ctr images import`, and gives its path. */
export function buildImages(parent: string, { withBash = false } = {}): string {
  const dir = join(parent, 'images');
  const root = join(dir, 'root');
  const layerOf = (name: string) => {
    output('tar', '-C', root, '-cf', join(dir, name), '.');
    return name;
  };
  addBusyBox(root);
  const plain = layerOf('plain.tar');
  addPython(root);
  const layers: Record<string, string> = {
    [PLAIN_IMAGE]: plain,
    [PAUSE_IMAGE]: plain,
    [PYTHON_IMAGE]: layerOf('python.tar'),
  };
  if (withBash) {
    addBash(root);
    layers[BASH_IMAGE] = layerOf('bash.tar');
  }

  const manifest = Object.entries(layers).map(([image, layer], index) => {
    const config = {
      architecture: process.arch === 'x64' ? 'amd64' : process.arch,
      os: 'linux',
      config: { Env: ['PATH=/usr/bin:/bin', `IMAGE=${image}`], Entrypoint: ['sleep', '3600'] },
      rootfs: { type: 'layers', diff_ids: [digestOf(readFileSync(join(dir, layer)))] },
    };
    writeFileSync(join(dir, `${index}.json`), JSON.stringify(config));
    return { Config: `${index}.json`, RepoTags: [image], Layers: [layer] };
  });
  writeFileSync(join(dir, 'manifest.json'), JSON.stringify(manifest));
  output('tar', '-C', dir, '--exclude=./root', '-cf', `${dir}.tar`, '.');
  return `${dir}.tar`;
}

export function addBusyBox(root: string): void {
  for (const folder of ['bin', 'etc', 'tmp']) mkdirSync(join(root, folder), { recursive: true });
  chmodSync(join(root, 'tmp'), 0o1777);
  cpSync('/bin/busybox', join(root, 'bin/busybox'));
  const applets = output('busybox', '--list').split('\n');
  for (const name of applets.filter((applet) => applet !== 'busybox')) symlinkSync('busybox', join(root, 'bin', name));
}

function addBash(root: string): void {
  const names = 'bash cat chmod cp date head ln ls mkdir mkfifo mv rm seq setsid sleep stat tail tar tee true';
  addPrograms(
    root,
    names.split(' ').map((name) => `/usr/bin/${name}`),
  );
  rmSync(join(root, 'bin/true'));
  symlinkSync('/usr/bin/true', join(root, 'bin/true'));
  writeFileSync(join(root, 'etc/nsswitch.conf'), 'hosts: files\n');
}

/** With the libraries that they and `modules` need. */
function addPrograms(root: string, programs: string[], modules = ''): void {
  const needed = output('sh', '-c', `ldd ${programs.join(' ')} ${modules}`).match(/\/\S+(?= \(0x)/g) ?? [];
  for (const path of new Set([...programs, ...needed])) cpSync(path, join(root, path), { dereference: true });
}

function addPython(root: string): void {
  const library = output('/usr/bin/python3', '-c', 'import os; print(os.path.dirname(os.__file__))');
  addPrograms(root, ['/usr/bin/python3', '/usr/bin/bwrap', '/usr/bin/setpriv'], `${library}/lib-dynload/*.so`);
  cpSync(library, join(root, library), {
    recursive: true,
    filter: (path) => !/\/(config-|test$|sitecustomize)/.test(path),
  });
}
