// Every command of the README, in order, in a new clone with a new home. Only the addresses are replaced.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, rmSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { INSTALL_ROOT } from '../../src/installation/installation.ts';
import { Deployment } from '../support/deployment/deployment.ts';
import { snapshotCheckout, withoutCheckout } from '../support/deployment/installing.ts';
import { completion, scriptedService } from '../support/deployment/service.ts';
import { jsonl, writeFiles } from '../support/files.ts';
import { lacks } from '../support/machine/needs.ts';
import { shareSourcePackages } from '../support/machine/source-packages.ts';

const README = readFileSync(join(INSTALL_ROOT, 'README.md'), 'utf8');
const BLOCKS = [...README.matchAll(/^```sh\n(.*?)^```/gms)].map(([, block = '']) => block);

/** In the shape of AQuA's test.json. The model always says B, and so solves one of the four. */
const BENCHMARK = jsonl(
  [...'ABCD'].map((correct, at) => ({
    question: `How many legs do ${at + 1} cats have?`,
    options: ['A)4', 'B)8', 'C)12', 'D)16', 'E)20'],
    rationale: 'A cat has four.',
    correct,
  })),
);

/** A colleague has a server with H200s, and has shared her environment. Gives a token for it. */
async function openTeam(team: Deployment): Promise<string> {
  await team.addUsers('alice', 'reader');
  await team.json(['env', 'init', 'calculator-tasks']);
  await team.json('env push calculator-tasks --public', { as: 'alice' });
  return team.tokenOf('reader');
}

test.skipIf(await lacks('git', 'bubblewrap', 'python3.10 or later', 'g++'))(
  "the README's commands do what it says",
  { timeout: 1_800_000 },
  async () => {
    const [site, team] = [Deployment.forTest(), Deployment.forTest()];
    rmSync(site.home.settings);
    shareSourcePackages(site.home.home);
    const token = await openTeam(team);
    const model = await scriptedService(() => ({ body: completion('The answer is B.') }));
    const [clone, home] = [
      join(site.dir, 'trainplane'),
      writeFiles(join(site.dir, 'reader'), { 'test.json': BENCHMARK }),
    ];
    snapshotCheckout(clone);

    const script = BLOCKS.join('')
      // That command is optional, and is what .ci/run calls.
      .replace(/^npm test .*/m, '')
      .replace(/^(?=tp env init aqua)/m, 'cp ~/test.json .\n')
      .replace(/^(?=tp login)/m, 'echo "$TOKEN" | ')
      .replaceAll('http://localhost:8000', model.url)
      .replace('https://trainplane.example', team.address.url);
    const env = {
      ...withoutCheckout(site.env),
      HOME: home,
      PATH: `${join(home, '.local/bin')}:${process.env.PATH}`,
      npm_config_prefix: join(home, '.local'),
      npm_config_userconfig: process.env.npm_config_userconfig ?? join(homedir(), '.npmrc'),
      npm_config_cache: process.env.npm_config_cache ?? join(homedir(), '.npm'),
      TOKEN: token,
    };
    const shell = spawn('bash', ['-euo', 'pipefail', '-c', script], {
      cwd: clone,
      env,
      stdio: ['ignore', 'pipe', 'pipe'],
    });
    const [stdout, stderr, [code]] = await Promise.all([text(shell.stdout), text(shell.stderr), once(shell, 'close')]);
    expect(code, `${stdout.slice(-3000)}\n${stderr.slice(-3000)}`).toBe(0);

    const runs = await Promise.all((await site.api().runs({ limit: 100 })).map(({ run_id }) => site.api().run(run_id)));
    expect(new Set(runs.map(({ state }) => state))).toEqual(new Set(['succeeded']));
    const scoresOn = (name: string) =>
      runs.flatMap(({ environment, report }) => (report && environment?.ref.includes(`/${name}@`) ? report.score : []));
    expect(scoresOn('sums')).toEqual([1]);
    expect(scoresOn('aqua')).toEqual([0.25]);
    expect(scoresOn('shop-bugs')).toEqual([0]);
    const mix = runs.find(({ environments }) => environments.length > 1);
    expect(mix?.environments.map(({ ref, weight }) => [ref.split(/[/@]/)[1], weight])).toEqual([
      ['sums', 1],
      ['legs', 3],
    ]);
    expect(await team.api('reader').runs({ limit: 2 })).toMatchObject([
      { state: 'succeeded', environment: { ref: 'alice/calculator-tasks@1.0.0' } },
    ]);
  },
);
