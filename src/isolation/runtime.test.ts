import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { folderOf } from '../../test/support/files.ts';
import { mountArguments } from './mounts.ts';
import { detectRuntime, runtimeMounts } from './runtime.ts';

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
