// A source away from the confined local executor, where the other suites run it.
import { execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { Deployment } from '../support/deployment/deployment.ts';
import { classFiles } from '../support/drivers/openenv.ts';
import { builtWithReasoningGym, gymFiles } from '../support/drivers/reasoning-gym.ts';
import { dockerForSuite } from '../support/executors/docker.ts';
import { PLAY } from '../support/executors/executor-contract.ts';
import { slurmForSuite } from '../support/executors/slurm.ts';
import { sourceImageContext } from '../support/executors/source-image.ts';
import { lacks } from '../support/machine/needs.ts';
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
    const cache = join(site.home.storage, 'runner-caches/requirements');
    mkdirSync(cache, { recursive: true });
    execFileSync('cp', ['-a', ...builtWithReasoningGym(), cache]);

    configure({ sandbox_image: 'host' });
    const lock = readFileSync(join(dir, 'source.lock'));
    await site.json(['env', 'push', site.folder({ ...COUNTDOWN, 'source.lock': lock })]);
    expect(await solveFirstTask(site)).toMatchObject({
      spec: { resources: { executor: 'slurm' } },
      episodes: { scored: 1, mean_reward: 1 },
    });
  });
});

describe.skipIf(await lacks('root', 'docker', 'network namespaces', 'bubblewrap'))('in Docker', () => {
  const { site, socket, configure } = dockerForSuite('docker');

  test("the runner's container builds an OpenEnv class's packages, and plays it unconfined, confined and sandboxed", async () => {
    const online = Deployment.forTest();
    for (const { home } of [online, site]) shareSourcePackages(home.home);
    const source = { train: 2, unfinished_reward: -1 };
    const files = classFiles('riddle_env', source);
    const lockFile = join(online.folder(files), 'source.lock');
    await online.json(['env', 'push', dirname(lockFile)]);
    await site.json(['env', 'push', site.folder({ ...files, 'source.lock': readFileSync(lockFile) })]);
    const image = 'localhost/source:1';
    const build = [`--host=unix://${socket()}`, 'build', `--tag=${image}`, await sourceImageContext(lockFile)];
    execFileSync('/usr/bin/docker', build);

    for (const bubblewrap of [false, true]) {
      configure({}, { runner_image: image, bubblewrap });
      const run = await site.run(`submit ${site.experiment('node play.mjs no', PLAY)} --environment hosted`);
      expect(run).toMatchObject({ isolation: 'container', episodes: { scored: 1, mean_reward: -1 } });
      expect(run.log).toMatch(/source: installing its \d+ packages/);
    }

    const sandboxed = classFiles('riddle_env', { ...source, executes_code: true }, { name: 'sandboxed' });
    await site.json(['env', 'push', site.folder({ ...sandboxed, 'source.lock': readFileSync(lockFile) })]);
    configure({ sandbox_image: 'host' }, { runner_image: image, bubblewrap: true });
    const run = await site.run(`submit ${site.experiment('node play.mjs no', PLAY)} --environment sandboxed`);
    expect(run.episodes).toMatchObject({ scored: 1, mean_reward: -1 });
    expect(run.log).not.toContain('installing');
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
