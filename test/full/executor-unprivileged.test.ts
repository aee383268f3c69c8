// The other suites' server is root's. A team's is usually an ordinary account's.
import { chmodSync, chownSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import type { Deployment } from '../support/deployment/deployment.ts';
import { handToOrdinaryUser } from '../support/deployment/ordinary-user.ts';
import { dockerForSuite } from '../support/executors/docker.ts';
import { PLAY } from '../support/executors/executor-contract.ts';
import { PYTHON_IMAGE } from '../support/executors/images.ts';
import { slurmForSuite } from '../support/executors/slurm.ts';
import { fixture } from '../support/files.ts';
import { lacks } from '../support/machine/needs.ts';

/** Slurm wants an account that has a name. */
const NOBODY = { uid: 65_534, gid: 65_534 };

async function expectConfinedRun(site: Deployment): Promise<void> {
  await handToOrdinaryUser(site, NOBODY);
  // Only root can enter the test's network, so the account changes inside it.
  const script = `#!/bin/sh\nexec setpriv --reuid=${NOBODY.uid} --regid=${NOBODY.gid} --clear-groups "${process.execPath}" "$@"\n`;
  site.launcher = { ...site.launcher, node: join(site.folder({ node: script }), 'node'), options: {} };
  site.env = { ...site.env, HOME: site.dir, PATH: '/usr/bin:/bin' };
  const verifier = { kind: 'plugin', entry: 'plugin/verify.py:verify' };
  await site.pushEnvironment({ verifier }, { 'plugin/verify.py': 'def verify(task, rollout):\n    return 0.5\n' });

  const command =
    'node play.mjs any; node run-code.mjs; ls "$TUNEPLANE_STORAGE_ROOT" | grep -c runners; touch "$TUNEPLANE_OUT_DIR/made"';
  const experiment = site.experiment(command, { ...PLAY, 'run-code.mjs': fixture('jobs/run-code.mjs') });
  await site.json(['dataset', 'push', 'rows', 'v1', site.folder({ file: 'x' })]);
  const run = await site.run(`submit ${experiment} --environment sums --dataset rows@v1 --then eval`);
  expect((await site.api().run(run.follow_up_run_ids[0] ?? '')).episodes.scored).toBe(1);
  expect(run.log).toContain('-> 0.5\nsandbox says 42\n0\n');
  expect(statSync(site.home.database).uid).toBe(NOBODY.uid);
  expect(statSync(join(run.out_dir, 'made')).uid).toBe(NOBODY.uid);
}

describe.skipIf(await lacks('root', 'slurm', 'network namespaces', 'bubblewrap'))('on Slurm', () => {
  const { site, conf, configure } = slurmForSuite();
  test('a server that is not root runs a confined job, with a plugin and the sandbox', async () => {
    chmodSync(dirname(conf()), 0o755);
    configure({ sandbox_image: 'host' });
    await expectConfinedRun(site);
  });
});

describe.skipIf(await lacks('root', 'docker', 'network namespaces'))('on Docker', () => {
  const { site, socket, configure } = dockerForSuite('docker');
  test('a server that is not root runs a confined job, with a plugin and the sandbox', async () => {
    chmodSync(dirname(socket()), 0o755);
    chownSync(socket(), NOBODY.uid, NOBODY.gid);
    configure({ sandbox_image: 'host' }, { runner_image: PYTHON_IMAGE, bubblewrap: true });
    await expectConfinedRun(site);
  });
});
