import { chown } from 'node:fs/promises';
import { join } from 'node:path';
import { TrainplaneError } from '../../contract/errors.ts';
import { buildOnce } from '../../files/build-once.ts';
import { digestOf, hexOf } from '../../files/digest.ts';
import type { TreeOptions } from '../../isolation/process-tree.ts';
import { runToEnd } from '../../isolation/run-to-end.ts';

export const REQUIREMENTS_FILE = 'plugin/requirements.txt';
const INSTALL_TIMEOUT_MS = 30 * 60_000;

// A virtual environment made by uv has no pip, but can make one that does.
const INSTALL = `python=$1
"$python" -m pip --version >/dev/null 2>&1 || { "$python" -m venv "$TMPDIR/pip" && python="$TMPDIR/pip/bin/python"; }
cp -R plugin "$TMPDIR/plugin" && cd "$TMPDIR/plugin" &&
"$python" -m pip install --quiet --no-input --no-cache-dir --disable-pip-version-check --target "$2" -r requirements.txt`;

export interface Installation {
  cacheDir: string;
  environmentDigest: string;
  python: { executable: string; build: string };
  /** How the plugin itself is run. Installing runs its authors' code too, so it is confined alike. */
  tree: Omit<TreeOptions, 'command'>;
  /** The built-in verifier that they are for, if they are not the environment's. */
  builtin?: string;
  onInstall(): void;
}

/** The folder with the plugin's requirements, installed once for each environment digest and Python build. */
export function installRequirements(installation: Installation): Promise<string> {
  const { cacheDir, environmentDigest, python, tree } = installation;
  const packagesDir = join(cacheDir, hexOf(digestOf(`${environmentDigest} ${python.build}`)));
  return buildOnce(packagesDir, async (draft) => {
    installation.onInstall();
    if (tree.confinement?.user) await chown(draft, tree.confinement.user.uid, tree.confinement.user.gid);
    const { code, output } = await runToEnd(
      {
        ...tree,
        command: ['/bin/sh', '-c', INSTALL, 'install', python.executable, draft],
        mounts: [...tree.mounts, { source: draft, access: 'write' }],
      },
      INSTALL_TIMEOUT_MS,
    );
    if (code === 0) return;
    const problem = installation.builtin
      ? `The packages of ${installation.builtin} could not be installed. They need Python 3.10 or later, and PyPI or a mirror named in the server's PIP_INDEX_URL.`
      : `${REQUIREMENTS_FILE} could not be installed. Correct it and push a new version.`;
    throw new TrainplaneError('failed', `${problem}\n${output.slice(-4000).trim()}`);
  });
}
