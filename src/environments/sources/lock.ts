import { existsSync } from 'node:fs';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { digestOf } from '../../files/digest.ts';
import { chownTree, copyTree } from '../../files/trees.ts';
import type { Workshop } from '../driver.ts';
import type { Packages } from './framework.ts';
import type { PythonRuntime } from './interpreter.ts';
import { LOCK_FILE, type PythonRange } from './layout.ts';
import { runUv } from './uv.ts';
import { writtenFile } from './written-file.ts';

// The lock holds for every platform, since a laptop pushes what a cluster installs. It names no index.
const COMPILE = `uv pip compile --quiet --universal --generate-hashes --no-header --no-annotate --no-sources \
  --overrides overrides.in --output-file lock.txt "$@"`;

export interface Wanted extends Omit<Packages, 'python'> {
  python: PythonRange;
}

/**
 * The pins of a source's packages. The author's own lock stands for as long as the same packages are wanted. After
 * a change, its pins are kept where they still fit.
 */
export async function lockPackages(
  wanted: Wanted,
  { dir, copyDir }: { dir: string; copyDir: string },
  runtime: PythonRuntime,
  workshop: Workshop,
): Promise<string> {
  const { python, requirements, overrides = [], listedIn } = wanted;
  const listed = listedIn && (await readFile(join(copyDir, listedIn), 'utf8'));
  const inputs = digestOf(JSON.stringify([python.at_least, requirements, overrides, listed]));
  const header = `# Written by tp. Keep it under version control, and delete it to take newer packages.\n# ${inputs}\n`;
  const file = join(dir, LOCK_FILE);
  const earlier = existsSync(file) ? (await readFile(file, 'utf8')).replaceAll('\r\n', '\n') : '';
  if (earlier.startsWith(header)) return earlier;

  const workDir = join(workshop.scratchDir, 'lock');
  await mkdir(workDir, { recursive: true });
  const all = [...requirements, ...(await furtherNeeds(wanted, runtime, workshop))];
  const files = { 'wanted.in': all.join('\n'), 'overrides.in': overrides.join('\n'), 'lock.txt': earlier };
  for (const [name, content] of Object.entries(files)) await writeFile(join(workDir, name), `${content}\n`);
  // Reading a project's dependencies may build its metadata, which writes beside it.
  const project = listedIn ? [join('project', basename(listedIn))] : [];
  if (listedIn) await copyTree(dirname(join(copyDir, listedIn)), join(workDir, 'project'));
  if (workshop.confinement?.user) await chownTree(workDir, workshop.confinement.user);
  const step = {
    title: 'resolving its packages',
    advice:
      'Correct its requirements. If a package needs a newer Python, name that under "source", as in python: "3.12".',
    script: COMPILE,
    args: ['--python', runtime.python.executable, '--python-version', python.at_least, 'wanted.in', ...project],
  };
  await runUv(workshop, { ...step, dir: workDir, runtime }, workshop.onNotice);
  const lock = header + (await readFile(writtenFile(workDir, 'lock.txt'), 'utf8'));
  await writeFile(file, lock).catch(({ code }) =>
    workshop.onNotice(`warning: ${file} cannot be written (${code}), so a later push may resolve other packages.`),
  );
  return lock;
}

async function furtherNeeds({ inspect }: Wanted, runtime: PythonRuntime, workshop: Workshop): Promise<string[]> {
  if (!inspect) return [];
  const dir = join(workshop.scratchDir, 'unpacked');
  await mkdir(dir, { recursive: true });
  const step = {
    title: `fetching ${inspect.requirement}`,
    advice: 'Correct its name or its version.',
    script: 'uv pip install --quiet --no-deps --link-mode copy --python "$1" --target . "$2"',
    args: [runtime.python.executable, inspect.requirement],
  };
  await runUv(workshop, { ...step, dir, runtime }, workshop.onNotice);
  return inspect.needs(dir);
}
