import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { folderOf } from '../../../test/support/files.ts';
import { Machine } from './machine.ts';

test("the server's Python is looked for again until it is found, and is then remembered", async () => {
  const bin = folderOf();
  const python = join(bin, 'python3');
  const install = (script: string) => writeFileSync(python, `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  vi.stubEnv('PATH', bin);
  onTestFinished(() => void vi.unstubAllEnvs());
  const machine = new Machine([], folderOf());
  const found = async (needsPython: boolean) => (await machine.runtime({ needsPython })).python?.executable;

  expect(await found(true)).toBeUndefined();
  install('exit 1');
  await expect(found(true)).rejects.toThrow(`${python} does not run`);
  expect(await found(false)).toBeUndefined();
  install(`printf '%s\\0' "$0" /usr /usr '' '' 3.12.0`);
  expect(await found(true)).toBe(python);
  install('exit 1');
  expect(await found(true)).toBe(python);
});
