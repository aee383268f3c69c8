// The capsule is the runner with a Node of its own, so a node or an image needs neither. It lies in the storage root.

import { existsSync, readFileSync, statSync } from 'node:fs';
import { chmod, copyFile, cp, mkdir, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { buildOnce } from '../files/build-once.ts';
import { digestOf, hexOf } from '../files/digest.ts';
import { listFiles } from '../files/list-files.ts';
import { CORE_VERSION, INSTALL_ROOT } from '../installation/installation.ts';
import { capsulesDir, markUsed } from './capsule-use.ts';

/** Never the whole installation: that holds the examples' answers, and jobs can read the capsule. */
const PARTS = [
  'dist/runner.js',
  'dist/node-agent.js',
  'dist/episode-server.js',
  'dist/kubernetes.js',
  // Those programs load these libraries, which are built apart.
  'dist/iconv-lite.js',
  'dist/jschardet.js',
  'dist/openid-client.js',
  'dist/sdk',
  'python/tuneplane',
];

/** As a container's first process, the shell passes signals on and reaps orphans, which Node would not. */
const BOOTSTRAP = `#!/bin/sh
capsule=\${0%/*}
program=$1
shift
"$capsule/bin/node" "$capsule/dist/$program.js" "$@" &
child=$!
trap 'kill -TERM $child 2>/dev/null' TERM INT
until wait $child; status=$?; ! kill -0 $child 2>/dev/null; do :; done
exit $status
`;

const staged = new Map<string, Promise<string>>();

/** The folder of this build's capsule. A runner or an agent keeps the one that it started with. */
export async function stageCapsule(storageRoot: string): Promise<string> {
  const staging = staged.get(storageRoot) ?? stage(storageRoot);
  staged.set(storageRoot, staging);
  staging.catch(() => staged.delete(storageRoot));
  const capsule = await staging;
  await markUsed(capsule);
  if (existsSync(capsule)) return capsule;
  // It lay unused, and was pruned.
  if (staged.get(storageRoot) === staging) staged.delete(storageRoot);
  return stageCapsule(storageRoot);
}

export function capsuleCommand(capsule: string, program: 'runner' | 'node-agent', ...args: string[]): string[] {
  return ['/bin/sh', join(capsule, 'bootstrap'), program, ...args];
}

async function stage(storageRoot: string): Promise<string> {
  const files = await ownFiles();
  const libraries = nodeLibraries();
  const identity = [
    BOOTSTRAP,
    files.map((file) => [file, digestOf(readFileSync(join(INSTALL_ROOT, file)))]),
    [process.version, ...[process.execPath, ...libraries].map((path) => [basename(path), statSync(path).size])],
  ];
  const name = `${CORE_VERSION}-${hexOf(digestOf(JSON.stringify(identity))).slice(0, 16)}`;
  return buildOnce(join(capsulesDir(storageRoot), name), async (draft) => {
    for (const folder of ['bin', 'lib']) await mkdir(join(draft, folder));
    for (const file of files) await cp(join(INSTALL_ROOT, file), join(draft, file));
    for (const file of libraries) await copyFile(file, join(draft, 'lib', basename(file)));
    await copyFile(process.execPath, join(draft, 'lib', 'node'));
    await writeFile(join(draft, 'package.json'), JSON.stringify({ version: CORE_VERSION }));
    await writeFile(join(draft, 'bootstrap'), BOOTSTRAP);
    await writeFile(join(draft, 'bin', 'node'), nodeScript(libraries), { mode: 0o755 });
    // Started through the loader, Node takes that for itself, and so could start no other Node.
    await writeFile(
      join(draft, 'lib', 'self.cjs'),
      "process.execPath = require('path').join(__dirname, '../bin/node');",
    );
    await chmod(draft, 0o755);
  });
}

async function ownFiles(): Promise<string[]> {
  const isFolder = (part: string) => statSync(join(INSTALL_ROOT, part)).isDirectory();
  const listed = await listFiles({ root: INSTALL_ROOT, folders: PARTS.filter(isFolder) });
  const paths = listed.map(({ path }) => path);
  return [...PARTS.filter((part) => !isFolder(part)), ...paths];
}

/** With its own loader and C library, Node runs in an image of any Linux distribution, or of none. */
function nodeLibraries(): string[] {
  // Otherwise the report looks up the name of every open connection's peer.
  Object.assign(process.report, { excludeNetwork: true });
  const { sharedObjects } = process.report.getReport() as { sharedObjects: string[] };
  const loaded = sharedObjects.filter((path) => /^\/.*\.so(\.\d+)*$/.test(path));
  // An older glibc loads these when it first looks a name up.
  const resolvers = loaded
    .filter((path) => basename(path) === 'libc.so.6')
    .flatMap((libc) =>
      ['libnss_files.so.2', 'libnss_dns.so.2', 'libresolv.so.2'].map((one) => join(dirname(libc), one)),
    );
  return [...new Set([...loaded, ...resolvers.filter((path) => statSync(path, { throwIfNoEntry: false }))])].sort();
}

function nodeScript(libraries: string[]): string {
  const loader = libraries.map((path) => basename(path)).find((name) => /^ld(64)?[-.]/.test(name));
  const through = loader ? `"$lib/${loader}" --library-path "$lib" ` : '';
  return `#!/bin/sh\nlib=\${0%/*}/../lib\nexec ${through}"$lib/node" --require "$lib/self.cjs" "$@"\n`;
}
