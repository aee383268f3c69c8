// The legacy API of the real verifiers from PyPI. The v1 API, tools and most refusals are in test/full/verifiers.test.ts.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { Deployment } from '../../support/deployment/deployment.ts';
import { completion, scriptedService } from '../../support/deployment/service.ts';
import { libraryFiles, ourRewards, ownRewards, shareLock } from '../../support/drivers/verifiers.ts';
import { serveFiles } from '../../support/episodes/served.ts';
import { fixturePath } from '../../support/files.ts';
import { lacks } from '../../support/machine/needs.ts';
import { shareSourcePackages } from '../../support/machine/source-packages.ts';

describe.skipIf(await lacks('bubblewrap', 'python3.10 or later'))('an environment with load_environment', () => {
  const site = Deployment.forSuite();

  beforeAll(async () => {
    const dir = join(site.dir, 'guess');
    const manifest = join(dir, 'environment.yaml');
    shareSourcePackages(site.home.home);
    await site.json(['env', 'import', 'verifiers', fixturePath('verifiers/guess_number'), dir]);
    writeFileSync(manifest, readFileSync(manifest, 'utf8').replace('eval: {}', 'eval: {split: test, size: 2}'));
    await site.json(['env', 'push', dir]);
    shareLock('guess_number', dir);
  });

  test('a dialogue is evaluated on its held-out tasks, and its named rewards are components', async () => {
    const model = await scriptedService(({ body: { messages } }) => ({
      body: completion(messages.at(-1).content === 'Higher.' ? '1003' : '1000'),
    }));
    const run = await site.run(`eval --environment guess --model-url ${model.url}/v1 --model second-try`);
    expect(run.report).toMatchObject({ tasks: 2, score: expect.closeTo((1 + 0.5 / 2 + 0.5 / 3) / 2) });
    expect(run.episodes?.components).toMatchObject({ found: 0.5, num_turns: 2.5 });
    expect(model.received.map(({ body }) => body.messages)).toContainEqual([
      { role: 'system', content: 'Say a number.' },
      { role: 'user', content: 'Guess my number, from 1000 to 1004.' },
      { role: 'assistant', content: '1000' },
      { role: 'user', content: 'Higher.' },
    ]);
  });

  test("rewards are verifiers' own, but a nested reward function that fails is a fault and no 0", async () => {
    const served = await serveFiles(libraryFiles('sums', { train: {} }));
    const scripts = [['100'], ['99'], ['I cannot say.'], ['raise'], ['none'], ['nan']];
    const [own, ours] = await Promise.all([ownRewards('sums', {}, scripts), ourRewards(served, scripts)]);
    expect(own).toEqual([1.25, 0.25, 0, 0, 0, 'NaN']);
    const faults = ['a reward function failed', 'a reward function failed', 'not a finite number'];
    expect(ours).toEqual([...own.slice(0, 3), ...faults.map((fault) => expect.stringContaining(fault))]);
    expect(served.episodes[0]?.components).toEqual({ correct: 1, fragile: 1, num_turns: 1 });
    expect(served.episodes[3]?.fault).toMatchObject({
      source: 'verifier',
      detail: expect.stringContaining('ZeroDivisionError'),
    });
  });

  test('splits that overlap are refused, and the key that the refusal offers drops the copies', async () => {
    const splits = { train: {}, eval: { held_out: [4, 5, 20] } };
    const { code, message } = await site.refusal(['env', 'push', site.folder(libraryFiles('sums', splits))]);
    expect(code).toBe('split_overlap');
    expect(message).toMatch(/2 of the source's 6 training tasks.*"drop_overlap: true"/);

    await site.json(['env', 'push', site.folder(libraryFiles('sums', { ...splits, drop_overlap: true }))]);
    const answersOf = async (split: 'train' | 'eval') =>
      (await site.api().tasks({ ref: 'library', split, offset: 0, limit: 10 })).tasks.map((one) => one.columns?.answer);
    expect(await answersOf('train')).toEqual(['100', '101', '102', '103']);
    expect(await answersOf('eval')).toEqual(['104', '105', '120']);
  });
});
