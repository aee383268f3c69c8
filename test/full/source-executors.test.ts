// A source away from the confined local executor, where the other suites run it.
import { execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { Deployment } from '../support/deployment/deployment.ts';
import { gymFiles } from '../support/drivers/reasoning-gym.ts';
import { PLAY } from '../support/executors/executor-contract.ts';
import { slurmForSuite } from '../support/executors/slurm.ts';
import { lacks } from '../support/machine/needs.ts';
import { CACHE } from '../support/machine/python.ts';
import { shareSourcePackages } from '../support/machine/source-packages.ts';

const COUNTDOWN = gymFiles({ dataset: 'countdown', train: 2 });

/** Submits a job that gives the first task its own answer. */
async function solveFirstTask(site: Deployment) {
  const [task] = (await site.api().tasks({ ref: 'gym', split: 'train', offset: 0, limit: 1 })).tasks;
  return site.run(`submit ${site.experiment(`node play.mjs '${task?.columns?.answer}'`, PLAY)} --environment gym`);
}

describe.skipIf(await lacks('root', 'slurm', 'network namespaces', 'bubblewrap', 'g++'))('on Slurm', () => {
  const { site, configure } = slurmForSuite();

  test('a source that needs the sandbox is scored', async () => {
    // The cluster has no network, so its lock and its packages come from a push that has.
    const online = Deployment.forTest();
    for (const { home } of [online, site]) shareSourcePackages(home.home);
    const dir = online.folder(COUNTDOWN);
    await online.json(['env', 'push', dir]);
    const caches = join(site.home.storage, 'runner-caches');
    mkdirSync(caches, { recursive: true });
    execFileSync('cp', ['-a', join(CACHE, 'sources'), join(caches, 'requirements')]);

    configure({ sandbox_image: 'host' });
    const lock = readFileSync(join(dir, 'source.lock'));
    await site.json(['env', 'push', site.folder({ ...COUNTDOWN, 'source.lock': lock })]);
    expect(await solveFirstTask(site)).toMatchObject({ executor: 'slurm', episodes: { scored: 1, mean_reward: 1 } });
  });
});

test.skipIf(await lacks('g++'))(
  'without bubblewrap, a new machine builds a source and scores it',
  async () => {
    const site = Deployment.forTest({}, { TUNEPLANE_BWRAP: '/bin/false' });
    const { stderr } = await site.tp(['env', 'push', site.folder(gymFiles({ dataset: 'leg_counting', train: 2 }))]);
    expect(stderr).toMatch(/unconfined.*source: resolving its packages.*source: installing its \d+ packages/s);
    execFileSync('rm', ['-r', site.home.requirements]);
    const run = await solveFirstTask(site);
    expect(run).toMatchObject({ isolation: 'none', episodes: { scored: 1, mean_reward: 1 } });
    expect(run.log).toMatch(/source: installing its \d+ packages.*environment: admin\/gym@1.0.0/s);
  },
  900_000,
);
