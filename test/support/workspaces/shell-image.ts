import { execFileSync } from 'node:child_process';
import { cpSync, mkdirSync, symlinkSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';

const PROGRAMS =
  'bash cat chmod cp date env head ln ls mkdir mkfifo mv rm rmdir seq setsid sleep stat tail tar tee true yes';

const output = (script: string) =>
  execFileSync('sh', ['-c', script], { encoding: 'utf8', env: { PATH: '/usr/bin:/bin' } }).trim();

/** Makes a root file system of this machine's bash, some of its tools and its Python, and gives the folder. */
export function buildShellImage(parent: string): string {
  const root = join(parent, 'shell-image');
  const programs = output(`which ${PROGRAMS} python3`).split('\n');
  const library = output('python3 -c "import os; print(os.path.dirname(os.__file__))"');
  const needed = output(`ldd ${programs.join(' ')} ${library}/lib-dynload/*.so`).match(/\/\S+(?= \(0x)/g) ?? [];
  const copy = (from: string, to: string) => {
    mkdirSync(dirname(join(root, to)), { recursive: true });
    cpSync(from, join(root, to), {
      dereference: true,
      recursive: true,
      filter: (path) => !/\/(config-|test$|sitecustomize)/.test(path),
    });
  };
  for (const program of programs) copy(program, `/usr/bin/${basename(program)}`);
  for (const path of new Set([...needed, library])) copy(path, path);
  symlinkSync('usr/bin', join(root, 'bin'));
  return root;
}
