import { chown } from 'node:fs/promises';
import { join } from 'node:path';
import { TrainplaneError } from '../../contract/errors.ts';
import { buildOnceFor } from '../../files/cache-use.ts';
import { digestOf, hexOf } from '../../files/digest.ts';
import type { TreeOptions } from '../../isolation/process-tree.ts';
import { runToEnd } from '../../isolation/run-to-end.ts';

const INSTALL_TIMEOUT_MS = 30 * 60_000;

// A virtual environment made by uv has no pip, but can make one that does.
const INSTALL = `python=$1
"$python" -m pip --version >/dev/null 2>&1 || { "$python" -m venv "$TMPDIR/pip" && python="$TMPDIR/pip/bin/python"; }
target=$2; shift 2
[ $# -gt 0 ] || { cp -R plugin "$TMPDIR/plugin" && cd "$TMPDIR/plugin" && set -- -r requirements.txt; } &&
"$python" -m pip install --quiet --no-input --no-cache-dir --disable-pip-version-check --target "$target" "$@"`;

/** The `plugin/requirements.txt` of a folder of code. */
export interface Requirements {
  /** Folders with the same key share one installation. */
  key: string;
  /** The digest of the environment, if they are its own. They go when it is removed. */
  usedBy?: string;
  /** Packages to install in place of that file's. */
  names?: string[];
  /** What the log says while they are installed, and if that fails. */
  notice: string;
  failure: string;
}

export interface Installation {
  cacheDir: string;
  python: { executable: string; build: string };
  /** How the plugin itself is run. Installing runs its authors' code too, so it is confined alike. */
  tree: Omit<TreeOptions, 'command'>;
  onNotice(line: string): void;
}

export function requirementsDir(cacheDir: string, key: string, pythonBuild: string): string {
  return join(cacheDir, hexOf(digestOf(`${key} ${pythonBuild}`)));
}

/** The folder with the packages, which are installed once for each key and Python build. */
export function installRequirements(
  { key, usedBy, names = [], notice, failure }: Requirements,
  installation: Installation,
): Promise<string> {
  const { cacheDir, python, tree } = installation;
  const packagesDir = requirementsDir(cacheDir, key, python.build);
  return buildOnceFor(usedBy, packagesDir, async (draft) => {
    installation.onNotice(notice);
    if (tree.confinement?.user) await chown(draft, tree.confinement.user.uid, tree.confinement.user.gid);
    const { code, output } = await runToEnd(
      {
        ...tree,
        command: ['/bin/sh', '-c', INSTALL, 'install', python.executable, draft, ...names],
        mounts: [...tree.mounts, { source: draft, access: 'write' }],
      },
      INSTALL_TIMEOUT_MS,
    );
    if (code !== 0) throw new TrainplaneError('failed', `${failure}\n${output.slice(-4000).trim()}`);
  });
}
