import { execFileSync } from 'node:child_process';
import { writeFiles } from '../files.ts';

/** An environment that passes for one with these distributions, by name and version. It has none of their code. */
export function standInRuntime(dir: string, versions: Record<string, string>): string {
  execFileSync('/usr/bin/python3', ['-m', 'venv', '--clear', '--without-pip', dir]);
  const packages = execFileSync(`${dir}/bin/python`, ['-c', 'import site; print(site.getsitepackages()[0], end="")']);
  for (const [name, version] of Object.entries(versions))
    writeFiles(String(packages), { [`${name}-${version}.dist-info/METADATA`]: `Name: ${name}\nVersion: ${version}\n` });
  return dir;
}
