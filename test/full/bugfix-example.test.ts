import { join } from 'node:path';
import { expect, test } from 'vitest';
import { INSTALL_ROOT } from '../../src/installation/installation.ts';
import { Deployment } from '../support/deployment/deployment.ts';
import { lacks } from '../support/machine/needs.ts';

test.skipIf(await lacks('bubblewrap', "the system's python3"))('the bugfix example passes every check', async () => {
  const site = Deployment.forTest({}, { TUNEPLANE_SANDBOX_IMAGE: 'host' });
  const { checks } = await site.json(['env', 'check', join(INSTALL_ROOT, 'examples/bugfix/environments/shop-bugs')]);
  expect(checks.filter(({ status }: { status: string }) => status !== 'passed')).toEqual([]);
});
