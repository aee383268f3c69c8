import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { folderOf } from '../../../test/support/files.ts';
import { commandLineOf } from '../../isolation/process-table.ts';
import { removeEarlierBuilds } from './earlier-builds.ts';

vi.mock('../../isolation/process-table.ts', { spy: true });

function home() {
  const dir = folderOf({ 'trl/file': '', 'trl.earlier-1/file': '' });
  const isKept = async () => {
    await removeEarlierBuilds(join(dir, 'trl'), join(dir, 'runs'));
    return existsSync(join(dir, 'trl.earlier-1'));
  };
  return { dir, isKept };
}

test.skipIf(!existsSync('/proc/1/cmdline'))('an earlier build stays while a runner of the home is alive', async () => {
  const { dir, isKept } = home();
  const runner = spawn('sh', ['-c', 'echo; read line', join(dir, 'runs', 'run-a')]);
  onTestFinished(() => void runner.kill());
  await once(runner.stdout, 'data');
  expect(await isKept()).toBe(true);
  runner.stdin.end();
  await once(runner, 'close');
  expect(await isKept()).toBe(false);
});

test('it stays where processes cannot be seen', async () => {
  vi.mocked(commandLineOf).mockReturnValueOnce(undefined);
  expect(await home().isKept()).toBe(true);
});
