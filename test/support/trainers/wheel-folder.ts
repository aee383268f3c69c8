import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { removeTree } from '../../../src/files/trees.ts';
import { writeFiles } from '../files.ts';

const ZIP_EACH = `import os, shutil
for name in os.listdir("unpacked"): os.rename(shutil.make_archive(name, "zip", "unpacked/" + name), name + ".whl")`;

/**
 * Fills a folder that uv can install from, with a wheel for each `name==version` and the requirements given for it.
 * Each has one module, which knows its `VERSION`, and a program of its name that prints that.
 */
export async function writeWheels(dir: string, wheels: Record<string, string[]>): Promise<string> {
  for (const [exact, requirements] of Object.entries(wheels)) {
    const [name, version] = exact.split('==');
    const info = `${name}-${version}.dist-info`;
    const needs = requirements.map((requirement) => `Requires-Dist: ${requirement}\n`).join('');
    const files = {
      [`${name}.py`]: `VERSION = "${version}"\ndef main(): print(VERSION)\n`,
      [`${info}/METADATA`]: `Metadata-Version: 2.1\nName: ${name}\nVersion: ${version}\n${needs}`,
      [`${info}/WHEEL`]: 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n',
      [`${info}/entry_points.txt`]: `[console_scripts]\n${name} = ${name}:main\n`,
    };
    const record = [...Object.keys(files), `${info}/RECORD`].map((path) => `${path},,\n`).join('');
    writeFiles(join(dir, 'unpacked', `${name}-${version}-py3-none-any`), { ...files, [`${info}/RECORD`]: record });
  }
  execFileSync('python3', ['-c', ZIP_EACH], { cwd: dir });
  await removeTree(join(dir, 'unpacked'));
  return dir;
}
