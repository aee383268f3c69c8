import { execFileSync } from 'node:child_process';
import { cpSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { UV_REQUIREMENT } from '../../../src/environments/sources/uv.ts';
import { folderOf } from '../files.ts';
import { virtualEnvironment } from '../machine/python.ts';
import { PYTHON_IMAGE } from './images.ts';

const DOCKERFILE = `FROM ${PYTHON_IMAGE}
COPY root /
ENV UV_DEFAULT_INDEX=file:///usr/share/wheels
`;

/** The build context of an image with uv and an index of the lock's wheels, since the test's daemon has no network. */
export async function sourceImageContext(lockFile: string): Promise<string> {
  const [dir, wheels] = [folderOf({ Dockerfile: DOCKERFILE }), folderOf()];
  const run = (program: string, ...args: string[]) => execFileSync(program, args, { encoding: 'utf8' });
  const version = run('/usr/bin/python3', '-c', 'import platform; print(platform.python_version())').trim();
  const wanted = ['--no-deps', '--only-binary=:all:', `--python-version=${version}`, `--requirement=${lockFile}`];
  run('python3', '-m', 'pip', 'download', '--quiet', `--dest=${wheels}`, ...wanted);
  for (const wheel of readdirSync(wheels)) {
    const project = join(dir, 'root/usr/share/wheels', wheel.replace(/-.*/, '').replace(/[_.]/g, '-').toLowerCase());
    cpSync(join(wheels, wheel), join(project, wheel));
    writeFileSync(join(project, 'index.html'), `<a href="${wheel}">${wheel}</a>`);
  }
  cpSync(join((await virtualEnvironment(UV_REQUIREMENT)).VIRTUAL_ENV, 'bin/uv'), join(dir, 'root/usr/bin/uv'));
  // uv does not start without certificates, even for an index on disk.
  const certificates = '/etc/ssl/certs/ca-certificates.crt';
  cpSync(certificates, join(dir, 'root', certificates));
  const libraries = run('/sbin/ldconfig', '-p').match(/\/\S+\/lib(gcc_s|stdc\+\+|rt|dl|pthread|util)\.so\.\d+$/gm);
  for (const path of libraries ?? []) cpSync(path, join(dir, 'root', path), { dereference: true });
  return dir;
}
