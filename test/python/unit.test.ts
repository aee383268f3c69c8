import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folderOf } from '../support/files.ts';
import { lacks } from '../support/machine/needs.ts';
import { virtualEnvironment } from '../support/machine/python.ts';

const TESTS = join(import.meta.dirname, '../../python/tests');

test.skipIf(await lacks('python3', 'bash'))("the Python package's unit tests pass, and none is skipped", async () => {
  const requirements = readFileSync(join(TESTS, 'requirements.txt'), 'utf8').trim().split('\n');
  const env = await virtualEnvironment({}, ...requirements);
  const args = ['-B', '-m', 'pytest', '--quiet', `--basetemp=${folderOf()}`];
  const { status, stdout, stderr } = spawnSync('python', args, { cwd: TESTS, env, encoding: 'utf8', timeout: 300_000 });
  expect(status, stdout + stderr).toBe(0);
  expect(stdout).not.toMatch(/\d+ skipped/);
});
