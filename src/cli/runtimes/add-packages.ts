// Added packages go in a folder of their own, a layer, which Python searches before the runtime's own packages. One
// rename makes a new layer the current one, so a failure changes nothing. A process keeps the layer that it started
// with, and no file of the runtime or of an earlier layer is touched, so running jobs are safe.

import { chmod, mkdir, mkdtemp, readdir, readFile, rename, symlink, writeFile } from 'node:fs/promises';
import { basename, join, relative } from 'node:path';
import { TrainplaneError } from '../../contract/errors.ts';
import { removeTree } from '../../files/trees.ts';
import { ADDED_RECORD, addedLayout } from '../../installation/added-packages.ts';
import { askPython } from '../../isolation/ask-python.ts';
import { nameOf } from './requirements.ts';
import { compileModules, INSTALL_ADVICE, requireStep, runStep } from './step.ts';

export interface Base {
  dir: string;
  /** uv's command to install into it, with the options that it was built with. */
  install: string[];
  /** The method's requirements, and those of its extras. */
  pins: string[];
}

const ON_PATH = [
  'import os, site, sys',
  'layer = os.path.realpath(os.path.join(sys.prefix, "added"))',
  'sys.path.insert([os.path.basename(one) for one in sys.path].index("site-packages"), layer)',
  'site.addsitedir(layer)',
].join('; ');

const SCRIPT_HEADER = `#!/bin/sh
'''exec' "$(dirname -- "$(realpath -- "$0")")/../../../bin/python" "$0" "$@"
' '''
`;

/** Makes `requirements` the runtime's added packages, in place of any that it had. */
export async function setAddedPackages(base: Base, requirements: string[]): Promise<void> {
  const { current, layers } = addedLayout(base.dir);
  const needed = requirements.length > 0 ? await resolve(base, requirements) : [];
  await mkdir(layers, { recursive: true });
  const layer = await mkdtemp(join(layers, 'layer-'));
  try {
    await chmod(layer, 0o755);
    if (needed.length > 0) await fill(base, layer, needed);
    const record = Object.fromEntries(requirements.map((requirement) => [nameOf(requirement), requirement]));
    await writeFile(join(layer, ADDED_RECORD), JSON.stringify(record));
    await putOnPath(base.dir, layer);
    await symlink(relative(base.dir, layer), join(layer, 'link'));
    await rename(join(layer, 'link'), current);
  } catch (error) {
    await removeTree(layer);
    throw error;
  }
}

/** The exact versions that the runtime lacks. With the pins in the same resolution, the method's own bounds hold too. */
async function resolve({ install, pins }: Base, requirements: string[]): Promise<string[]> {
  const { ok, output } = await runStep({
    title: `Resolving ${requirements.join(', ')}`,
    command: [...install, '--dry-run', '--color=never', ...pins, ...requirements],
    output: 'kept',
  });
  const said = `uv says:\n${output.replace(/^Using .*\n/, '').trim()}`;
  const refuse = (why: string) =>
    new TrainplaneError(
      'runtime_unavailable',
      `${requirements.join(', ')} cannot be installed beside the method's pinned versions (${pins.join(' ')}), so ` +
        `nothing was changed. Check the spelling, or choose another version. ${why}`,
    );
  if (!ok && /No solution found/.test(output)) throw refuse(said);
  if (!ok) throw new TrainplaneError('failed', `The packages could not be resolved, so nothing was changed. ${said}`);
  const listed = (line: RegExp) => [...output.matchAll(line)].flatMap(([, exact]) => exact ?? []);
  const pinned = pins.filter((pin) => pin.includes('==')).map(nameOf);
  const moved = listed(/^ - (\S+==\S+)/gm).find((exact) => pinned.includes(nameOf(exact)));
  if (moved) throw refuse(`It would replace ${moved}.`);
  return listed(/^ \+ (\S+==\S+)/gm);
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

async function putOnPath(dir: string, layer: string): Promise<void> {
  const question = 'import sysconfig; print(sysconfig.get_path("purelib"), end="")';
  const packages = await askPython(join(dir, 'bin', 'python'), ['-I', '-c', question]);
  const draft = join(layer, 'added.pth');
  await writeFile(draft, `${ON_PATH}\n`);
  await rename(draft, join(packages, basename(draft)));
}
