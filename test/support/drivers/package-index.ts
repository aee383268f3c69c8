import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { scriptedService } from '../deployment/service.ts';
import { folderOf } from '../files.ts';

/** The URL of a loopback package index with one wheel, which has one module and depends on any verifiers. */
export async function indexWith(name: string, code: string): Promise<string> {
  const module = name.replaceAll('-', '_');
  const [info, wheel] = [`${module}-1.0.dist-info`, `${module}-1.0-py3-none-any.whl`];
  const dir = folderOf({
    [`${module}.py`]: code,
    [`${info}/METADATA`]: `Metadata-Version: 2.1\nName: ${name}\nVersion: 1.0\nRequires-Dist: verifiers>=0.1.8\n`,
    [`${info}/WHEEL`]: 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n',
    [`${info}/RECORD`]: `${module}.py,,\n${info}/METADATA,,\n${info}/WHEEL,,\n${info}/RECORD,,\n`,
  });
  execFileSync('python3', ['-m', 'zipfile', '--create', wheel, `${module}.py`, info], { cwd: dir });
  const { url } = await scriptedService(({ path }) => {
    if (path === `/${wheel}`) return { body: readFileSync(join(dir, wheel)) };
    if (path !== `/${name}/`) return { status: 404 };
    return { headers: { 'content-type': 'text/html' }, body: `<a href="/${wheel}">${wheel}</a>` };
  });
  return url;
}
