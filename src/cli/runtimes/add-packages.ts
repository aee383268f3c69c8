// Added packages go in a folder of their own, a layer, which Python searches before the runtime's own packages. One
// rename makes a new layer the current one, so a failure changes nothing. A job keeps the layer that it was
// admitted with, and no file of the runtime or of an earlier layer is touched, so running jobs are safe.

import { readdir, readFile, rename, rm, symlink, writeFile } from 'node:fs/promises';
import { basename, join, relative } from 'node:path';
import { LAYER_VARIABLE } from '../../contract/runtime.ts';
import { buildOnce } from '../../files/build-once.ts';
import { digestOf, hexOf } from '../../files/digest.ts';
import { ADDED_RECORD, type AddedRecord, addedLayout } from '../../installation/added-packages.ts';
import { askPython } from '../../isolation/ask-python.ts';
import { type Base, exactly, resolveAdded } from './resolve-added.ts';
import { compileModules, INSTALL_ADVICE, requireStep } from './step.ts';

const GONE =
  'error: The runtime was rebuilt without the added packages that this run was admitted with. Resume the run, or submit it again.';

// A .pth file runs one line, and Python would start in spite of an exception in it.
const ON_PATH = [
  'import os, site, sys',
  `pinned = os.environ.get("${LAYER_VARIABLE}")`,
  `pinned and not os.path.exists(pinned) and (os.write(2, b"${GONE}\\n"), os._exit(1))`,
  'layer = pinned or os.path.realpath(os.path.join(sys.prefix, "added"))',
  'sys.path.insert([os.path.basename(one) for one in sys.path].index("site-packages"), layer)',
  'site.addsitedir(layer)',
].join('; ');

const SCRIPT_HEADER = `#!/bin/sh
'''exec' "$(dirname -- "$(realpath -- "$0")")/../../../bin/python" "$0" "$@"
' '''
`;

/** Makes `requirements` the runtime's added packages, in place of the `earlier` ones. */
export async function setAddedPackages(base: Base, requirements: string[], earlier: AddedRecord): Promise<void> {
  const { current, layers } = addedLayout(base.dir);
  const record = await resolveAdded(base, requirements, earlier);
  // A rebuild that comes to the same versions gives the layer the same name, so a queued run still finds it.
  const name = hexOf(digestOf(Object.entries(record.versions).sort().join() + requirements.join())).slice(0, 16);
  const layer = await buildOnce(join(layers, name), async (draft) => {
    const needed = exactly(record.versions);
    if (needed.length > 0) await fill(base, draft, needed);
    await writeFile(join(draft, ADDED_RECORD), JSON.stringify(record));
  });
  await putOnPath(base.dir);
  const link = `${current}.next`;
  await rm(link, { force: true });
  await symlink(relative(base.dir, layer), link);
  await rename(link, current);
}

async function fill({ dir, install }: Base, layer: string, needed: string[]): Promise<void> {
  await requireStep(INSTALL_ADVICE, {
    title: 'Adding the packages',
    command: [...install, '--no-deps', '--target', layer, ...needed],
    output: 'bars',
  });
  await compileModules(dir, layer);
  // With --target, uv's scripts do not find the Python of a relocatable environment.
  const bin = join(layer, 'bin');
  for (const entry of await readdir(bin, { withFileTypes: true }).catch(() => [])) {
    const script = entry.isFile() ? await readFile(join(bin, entry.name), 'latin1') : '';
    const [header] = /^#!(\/bin\/sh\n'''exec'.*\n' '''|.*\/python[\d.]*)\n/.exec(script) ?? [];
    if (header) await writeFile(join(bin, entry.name), SCRIPT_HEADER + script.slice(header.length), 'latin1');
  }
}

async function putOnPath(dir: string): Promise<void> {
  const question = 'import sysconfig; print(sysconfig.get_path("purelib"), end="")';
  const packages = await askPython(join(dir, 'bin', 'python'), ['-I', '-c', question]);
  const draft = join(dir, 'added.pth');
  await writeFile(draft, `${ON_PATH}\n`);
  await rename(draft, join(packages, basename(draft)));
}
