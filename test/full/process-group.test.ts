import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { INSTALL_ROOT } from '../../src/installation/installation.ts';
import { TRL } from '../../src/recipes/trl/shared.ts';
import { fixturePath, folderOf } from '../support/files.ts';
import { virtualEnvironment } from '../support/machine/python.ts';

test("a job's processes exit though Gloo's threads are still busy when the model is freed", async () => {
  const { VIRTUAL_ENV } = await virtualEnvironment(...TRL.runtime.requirements);
  const env = { PYTHONPATH: join(INSTALL_ROOT, 'python'), GLOO_SOCKET_IFNAME: 'lo', OMP_NUM_THREADS: '1' };
  const words = ['-B', fixturePath('trainers/ends_its_group.py'), folderOf()];
  const start = (rank: string) => promisify(execFile)(`${VIRTUAL_ENV}/bin/python`, [...words, rank], { env });
  expect(await Promise.all(['0', '1'].map(start))).toMatchObject([{ stdout: 'ended\n' }, { stdout: 'ended\n' }]);
});
