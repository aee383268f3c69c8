import { writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { folderOf } from '../../test/support/files.ts';
import { mountArguments } from './mounts.ts';
import { detectRuntime, detectRuntimeOrNode, installedVersion, runtimeMounts } from './runtime.ts';

async function runtimeWithProjectIn(path: string) {
  const prefix = folderOf({ 'bin/node': '', 'lib/libnode.so': '', [`${path}/tuneplane.yaml`]: '' });
  const { execPath } = process;
  onTestFinished(() => void Object.assign(process, { execPath }));
  process.execPath = join(prefix, 'bin', 'node');
  const project = join(prefix, path);
  return { lib: join(prefix, 'lib'), project, runtime: await detectRuntime([project], '') };
}

test("an example in a global installation is covered, and Node's libraries still show", async () => {
  const { lib, project, runtime } = await runtimeWithProjectIn('lib/node_modules/trainplane/examples/calculator');
  expect(runtime.mounts).toContain(lib);
  expect(mountArguments(runtimeMounts(runtime), runtime.hidden).join(' ')).toContain(`--tmpfs ${project}`);
});

test('a folder with any other project in it is not mounted', async () => {
  const { lib, runtime } = await runtimeWithProjectIn('lib/my-project');
  expect(runtime.mounts).not.toContain(lib);
});

function pythonThat(script: string): string {
  const program = join(folderOf(), 'python3');
  writeFileSync(program, `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  return program;
}

const PROBES = [
  ['detectRuntime', (python: string) => detectRuntime([], python)],
  ['installedVersion', (python: string) => installedVersion(python, 'trl')],
] as const;

test.each(PROBES)('%s says that a Python is slow to start', async (_, probe) => {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  onTestFinished(() => void vi.useRealTimers());
  const python = pythonThat('exec sleep 5');
  const result = probe(python).catch((error) => error);
  vi.runAllTimers();
  expect(await result).toMatchObject({
    code: 'runtime_unavailable',
    isSlow: true,
    message: expect.stringContaining(`${python} did not start within 20 s. Try again`),
  });
});

test.each(PROBES)('%s says why a Python does not run', async (_, probe) => {
  const python = pythonThat('echo noise >&2; echo "pyenv: 3.8 is not installed" >&2; exit 127');
  await expect(probe(python)).rejects.toMatchObject({
    isSlow: false,
    message: expect.stringContaining(`${python} does not run (pyenv: 3.8 is not installed). Repair it`),
  });
});

test('a program that is no Python is not taken for an absent one', async () => {
  await expect(detectRuntime([], pythonThat('echo hello'))).rejects.toThrow('does not run (it does not answer as');
});

test('work that can do without Python goes on with Node alone', async () => {
  const failures: string[] = [];
  vi.stubEnv('PATH', dirname(pythonThat('exit 3')));
  onTestFinished(() => void vi.unstubAllEnvs());
  const runtime = await detectRuntimeOrNode([], ({ message }) => failures.push(message));
  expect(runtime.python).toBeUndefined();
  expect(failures).toEqual([expect.stringContaining('does not run (it exited with code 3)')]);
});
