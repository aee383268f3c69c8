// Both ways to install, from a copy of the working tree, into folders with a space in their path.
import { execFileSync } from 'node:child_process';
import { chmodSync, readdirSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { chownTree, removeTree } from '../../src/files/trees.ts';
import { Deployment } from '../support/deployment/deployment.ts';
import { lendDependencies, npm, snapshotCheckout } from '../support/deployment/installing.ts';
import { ordinaryUser } from '../support/deployment/ordinary-user.ts';
import { makeTempDir, writeFiles } from '../support/files.ts';
import { lacks } from '../support/machine/needs.ts';

const filesIn = (dir: string) =>
  readdirSync(dir, { recursive: true, encoding: 'utf8' }).filter((path) => statSync(join(dir, path)).isFile());

/** A deployment whose `tp` is the link that npm made. It has no settings, as a newcomer has none. */
async function siteOf(prefix: string, user?: { uid: number; gid: number }): Promise<Deployment> {
  const site = Deployment.forTest();
  rmSync(site.home.settings);
  site.launcher = { ...site.launcher, root: prefix, options: { ...user } };
  site.env = { ...site.env, HOME: site.folder({}), NODE_PATH: undefined };
  // Only its own user can reach the tests' PostgreSQL.
  if (user) site.env.TUNEPLANE_DATABASE_URL = undefined;
  if (user) await chownTree(site.dir, user);
  return site;
}

async function expectDemoAndConsole(site: Deployment): Promise<void> {
  const { before, after, runs } = await site.json('demo');
  expect(before).toBeLessThan(0.15);
  expect(after).toBeGreaterThanOrEqual(0.9);

  const { origin, href, hash } = new URL((await site.json('console')).url);
  const page = await (await fetch(href)).text();
  const assets = [...page.matchAll(/(?:src|href)="(\/assets\/[^"]+)"/g)].map(([, path]) => fetch(origin + path));
  const types = (await Promise.all(assets)).map(({ ok, headers }) => ok && headers.get('content-type'));
  expect(types.sort().join()).toMatch(/^(?!.*false)(?=.*javascript)(?=.*text\/css)(?=.*image\/svg)/);

  const readRun = (cookie = '') => fetch(`${origin}/api/runs/${runs.after}`, { headers: { cookie, origin } });
  expect((await readRun()).status).toBe(401);
  const signIn = await fetch(`${origin}/api/session`, {
    method: 'POST',
    headers: { origin, 'content-type': 'application/json' },
    body: JSON.stringify({ ticket: hash.replace('#ticket=', '') }),
  });
  const run = await readRun(signIn.headers.get('set-cookie')?.split(';')[0]);
  expect(await run.json()).toMatchObject({ report: { score: after } });
}

describe.skipIf(await lacks('git', "the system's python3"))(
  'installed outside the checkout',
  { timeout: 300_000 },
  () => {
    let dir: string;
    let source: string;
    let tracked: string[];

    beforeAll(() => {
      dir = makeTempDir();
      chmodSync(dir, 0o755);
      source = join(dir, 'the source');
      tracked = snapshotCheckout(source);
    });
    afterAll(() => removeTree(dir));

    describe('from a tarball, by an ordinary user', () => {
      let prefix: string;
      let packed: string[];

      beforeAll(async () => {
        lendDependencies(source);
        const litter = [
          'python/tuneplane/__pycache__/a.pyc',
          'examples/coding/__pycache__/a.pyc',
          'python/a.egg-info/b',
        ];
        writeFiles(source, Object.fromEntries(litter.map((path) => [path, ''])));
        const home = writeFiles(join(dir, 'a home'), {});
        const [{ filename, files }] = JSON.parse(
          await npm(['pack', '--json', '--pack-destination', home], { cwd: source }),
        );
        packed = files.map(({ path }: { path: string }) => path);

        prefix = join(home, 'my prefix');
        const registry = (await npm(['config', 'get', 'registry'], { cwd: home })).trim();
        if (ordinaryUser) await chownTree(home, ordinaryUser);
        const install = ['install', '--global', '--prefix', prefix, '--registry', registry, `./${filename}`];
        const ownFiles = {
          HOME: home,
          npm_config_cache: join(home, '.npm'),
          npm_config_userconfig: join(home, '.npmrc'),
        };
        await npm(install, { cwd: home, ...ordinaryUser, env: ordinaryUser && ownFiles });
      });

      test('it holds the whole build, the Python package and the examples, and nothing else', () => {
        const shipped = tracked.filter((path) =>
          /^(bin\/|examples\/|python\/(?!tests\/)|LICENSE|README|package\.json)/.test(path),
        );
        const built = filesIn(join(source, 'dist')).map((path) => `dist/${path}`);
        expect(packed.sort()).toEqual([...shipped, ...built].sort());
      });

      test('the demo and the console work', async () => {
        await expectDemoAndConsole(await siteOf(prefix, ordinaryUser));
      });

      test.for(['tp', 'sf'])('%s runs by its name', (program) => {
        const env = { PATH: `${join(prefix, 'bin')}:${process.env.PATH}` };
        expect(execFileSync(program, ['--help'], { env, encoding: 'utf8' })).toContain(`Usage: ${program} `);
      });
    });

    describe('from a git URL', () => {
      let prefix: string;

      beforeAll(async () => {
        prefix = join(dir, 'shared prefix');
        await npm(['install', '--global', '--prefix', prefix, `git+${pathToFileURL(source)}`], { cwd: dir });
      });

      test('the demo and the console work', async () => {
        await expectDemoAndConsole(await siteOf(prefix));
      });

      test("the README's Python job runs for a user who may only read the installation", async () => {
        // Root's files are read-only to others already.
        if (!ordinaryUser) execFileSync('chmod', ['-R', 'a-w', prefix]);
        const site = await siteOf(prefix, ordinaryUser);
        const cwd = join(site.dir, 'my project');
        await site.json(['init', cwd]);
        for (const words of ['env init environments/sums', 'env push environments/sums', 'new my-agent'])
          await site.json(words, { cwd });
        const { run_id, episodes } = await site.run('submit my-agent --environment sums', { cwd });
        expect(episodes).toMatchObject({ scored: 20 * 16 * 8 + 4 * 40, faulted: 0 });
        expect(await site.json(`job metrics ${run_id} --key reward`)).toHaveLength(20);
      });
    });
  },
);
