import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { buildOnceFor } from '../../files/cache-use.ts';
import { digestOf, hexOf } from '../../files/digest.ts';
import { resolveLinks } from '../../files/paths.ts';
import type { Machine } from '../site.ts';
import type { PythonRuntime } from './interpreter.ts';
import { runUv } from './uv.ts';

// Workers get the environment read-only, and would otherwise compile every module at every start.
const INSTALL = `uv venv --quiet --relocatable --no-project --allow-existing --python "$1" .
uv pip install --quiet --compile-bytecode --no-deps --link-mode copy --python bin/python -r lock.txt`;

/** A virtual environment with exactly the locked packages. It is built once for each lock and Python. */
export async function buildEnvironment(
  machine: Machine & { digest?: string },
  lock: string,
  runtime: PythonRuntime,
  onNotice: (line: string) => void,
): Promise<string> {
  const { executable, build } = runtime.python;
  await mkdir(machine.requirementsCache, { recursive: true });
  const pins = lock.replace(/^#.*\n/gm, '');
  // It links to the base of this very interpreter, which two runtimes may share.
  const key = hexOf(digestOf(JSON.stringify([pins, build, resolveLinks(executable)])));
  return buildOnceFor(machine.digest, join(machine.requirementsCache, `source-${key}`), async (dir) => {
    await writeFile(join(dir, 'lock.txt'), pins, { mode: 0o644 });
    const step = {
      title: `installing its ${new Set(pins.match(/^[\w.-]+/gm)).size} packages`,
      advice: 'This machine must reach a package index, and needs a C compiler for a package that has no wheel.',
      script: INSTALL,
      args: [resolveLinks(executable)],
    };
    await runUv(machine, { ...step, dir, runtime }, onNotice);
  });
}
