import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import type { Runtime } from '../../contract/runtime.ts';
import { buildOnce } from '../../files/build-once.ts';
import { findProgram } from '../../files/paths.ts';
import { detectRuntime } from '../../isolation/runtime.ts';
import type { Machine } from '../site.ts';
import type { PythonRange } from './layout.ts';
import { runUv } from './uv.ts';

export type PythonRuntime = Runtime & Required<Pick<Runtime, 'python'>>;

/** A Python in the range: the run's own, another that is on the PATH, or else one that uv downloads. */
export async function findInterpreter(
  machine: Machine,
  range: PythonRange,
  onNotice: (line: string) => void,
): Promise<PythonRuntime> {
  const { runtime } = machine;
  const versions = versionsIn(range);
  if (versions.some((version) => runtime.python?.build.includes(` ${version}.`))) return runtime as PythonRuntime;
  for (const program of versions.flatMap((version) => findProgram(`python${version}`) ?? [])) {
    // pyenv has a shim for every version that it knows, and most of them do not run.
    const found = await detectRuntime(runtime.hidden, program).catch(() => undefined);
    if (found) return found as PythonRuntime;
  }
  return (await detectRuntime(runtime.hidden, await download(machine, range.at_least, onNotice))) as PythonRuntime;
}

export function minorOf(version: string): number {
  return Number(version.split('.')[1]);
}

function versionsIn({ at_least, below }: PythonRange): string[] {
  return Array.from({ length: minorOf(below) - minorOf(at_least) }, (_, step) => `3.${minorOf(at_least) + step}`);
}

async function download(machine: Machine, version: string, onNotice: (line: string) => void): Promise<string> {
  const step = {
    title: `downloading Python ${version}`,
    advice: `Install it, and put python${version} on the PATH of the machine that runs this.`,
    script: 'uv python install --no-bin --install-dir . "$1"',
    args: [version],
    runtime: machine.runtime,
  };
  const cached = join(machine.requirementsCache, `python-${version}-${process.platform}-${process.arch}`);
  const dir = await buildOnce(cached, (draft) => runUv(machine, { ...step, dir: draft }, onNotice));
  const build = readdirSync(dir).find((name) => name.startsWith(`cpython-${version}.`));
  return join(dir, build ?? '', 'bin', 'python3');
}
