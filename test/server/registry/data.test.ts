import { randomBytes } from 'node:crypto';
import { appendFileSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { packFiles } from '../../../src/archives/archive.ts';
import { digestOf } from '../../../src/files/digest.ts';
import { archivePath } from '../../../src/server/archives/paths.ts';
import { Deployment } from '../../support/deployment/deployment.ts';
import { environmentFiles, type Files, writeFiles } from '../../support/files.ts';
import { lacks } from '../../support/machine/needs.ts';

const site = Deployment.forSuite();
const [alice, bob] = [{ as: 'alice' }, { as: 'bob' }];
const lacksBubblewrap = await lacks('bubblewrap');
const pushDataset = (words: string, files: Files, user = alice) =>
  site.json(['dataset', 'push', ...words.split(' '), site.folder(files)], user);
const submit = (script: string, flags: string) => `submit ${site.experiment(script)} ${flags}`;
beforeAll(() => site.addUsers('alice', 'bob'));

/** Damages the server's copy of the first dataset or plugin that a submission would use. */
async function damage(submission: string, part: 'datasets' | 'plugins'): Promise<void> {
  const { spec } = await site.json(`${submission} --dry-run`, alice);
  appendFileSync(archivePath(site.home, spec[part][0].archive_digest), 'rot');
}

describe('a dataset', () => {
  test('is pushed with progress, frozen by version, private, and newest by number', async () => {
    const dir = site.folder({
      'a/big.bin': randomBytes(3_000_000),
      'zeros.bin': Buffer.alloc(20_000_000),
      '@odd name': 'x',
    });
    const { stderr, stdout } = await site.tp(['dataset', 'push', 'corpus', 'v2', dir], alice);
    expect(stderr).toMatch(/uploading \[#+\.+\] \d+%[\s\S]*100%/);
    expect(stdout).toContain('alice/corpus@v2 (3 files');
    await pushDataset('corpus v10', { a: 'ten' });
    expect((await site.refusal(['dataset', 'push', 'corpus', 'v10', dir], alice)).code).toBe('version_exists');
    expect(await site.json('dataset ls', alice)).toMatchObject([
      { ref: 'alice/corpus@v10' },
      { ref: 'alice/corpus@v2' },
    ]);
    expect(await site.json('dataset ls', bob)).toEqual([]);
    expect((await site.refusal(submit('true', '--dataset alice/corpus'), bob)).code).toBe('not_found');
  });

  test('whose bytes are not the ones that were hashed is not stored', async () => {
    const query = { name: 'changed', version: 'v1', digest: digestOf('something else') };
    await expect(
      site.api('bob').push('dataset', query, packFiles(site.folder({ a: 'x' }), ['a'])),
    ).rejects.toMatchObject({ code: 'digest_mismatch' });
    expect(await site.json('dataset ls', bob)).toEqual([]);
  });

  test('is fetched into the cache once by jobs that race for it', async () => {
    await pushDataset('raced v1', { rows: 'the rows\n', padding: randomBytes(20_000_000) });
    const submission = submit('cat "$RACED_DATA_DIR/rows"', '--dataset raced');
    const runs = await Promise.all([1, 2, 3, 4].map(() => site.run(submission, alice)));
    expect(runs.filter(({ log }) => log.endsWith('the rows\n'))).toHaveLength(4);
    expect(runs.filter(({ log }) => log.includes('fetching alice/raced@v1'))).toHaveLength(1);
    expect(readdirSync(join(site.home.storage, 'datasets/alice/raced'))).toHaveLength(1);
  });

  test.skipIf(lacksBubblewrap)('is read-only, and the only one that its job sees of the cache', async () => {
    await pushDataset('first v1', { rows: '1' });
    await pushDataset('second v1', { rows: '2' });
    await site.run(submit('true', '--dataset first'), alice);
    const { log } = await site.run(
      submit('touch "$SECOND_DATA_DIR/x"; ls "$TUNEPLANE_DATA_CACHE/alice"', '--dataset second'),
      alice,
    );
    expect(log).toMatch(/Read-only file system\nsecond\n$/);
  });

  test('that is damaged on the server fails the run, until it is pushed again', async () => {
    await pushDataset('fragile v1', { rows: 'x' });
    const submission = submit('true', '--dataset fragile');
    await damage(submission, 'datasets');
    expect((await site.json(`${submission} --wait`, alice, 1)).reason).toContain('is not what was published');
    await pushDataset('fragile v1', { rows: 'x' });
    expect((await site.run(submission, alice)).state).toBe('succeeded');
  });

  test('may not share its variable with another, nor be an environment', async () => {
    for (const name of ['my-data', 'my.data']) await pushDataset(`${name} v1`, { rows: name });
    expect(await site.refusal(submit('true', '--dataset my-data --dataset my.data'), alice)).toEqual({
      code: 'name_conflict',
      message: expect.stringContaining('$MY_DATA_DATA_DIR'),
    });
    expect((await site.refusal(['dataset', 'push', 'tasks', 'v1', site.folder(environmentFiles())], alice)).code).toBe(
      'split_overlap',
    );
  });

  test('that a run makes is published on success only, and names that run', async () => {
    const write = 'echo made > "$TUNEPLANE_DATASET_OUT_DIR/rows"';
    const link = 'ln -s /etc/hostname "$TUNEPLANE_DATASET_OUT_DIR/rows"';
    for (const [script, reason] of [
      [`${write}; exit 1`, 'code 1'],
      ['true', 'wrote nothing'],
      [link, 'points outside'],
    ] as const) {
      expect((await site.json(submit(script, '--output-dataset made@v1 --wait'), bob, 1)).reason).toContain(reason);
    }
    expect(await site.json('dataset ls', bob)).toEqual([]);

    const run = await site.run(submit(write, '--output-dataset made@v1'), bob);
    expect(await site.json('dataset show made', bob)).toMatchObject({ ref: 'bob/made@v1', produced_by: run.run_id });
    expect((await site.refusal(submit(write, '--output-dataset made@v1'), bob)).code).toBe('version_exists');
    const next = await site.run(
      submit(`cat "$MADE_DATA_DIR/rows"; ${write}`, '--dataset made --output-dataset made'),
      bob,
    );
    expect(next).toMatchObject({ output_dataset: 'bob/made@v2', log: expect.stringContaining('\nmade\n') });
  });
});

describe('a volume', () => {
  const pushVolume = (files: Files, ...flags: string[]) =>
    site.json(['volume', 'push', 'notes', site.folder(files), ...flags], alice);
  const read = submit('cd "$VOLUMES_DIR"; grep -R . notes | sort', '--volume alice/notes');

  test('gets nothing from a first push that the server did not live to finish', async () => {
    writeFiles(join(site.home.storage, 'volumes', 'admin', 'cut'), { half: 'left behind' });
    expect(await site.json(['volume', 'push', 'cut', site.folder({ whole: 'pushed' })])).toMatchObject({ files: 1 });
  });

  test('changes with each push, and is for those it is shared with', async () => {
    await pushVolume({ a: 'one', 'sub/b': 'two' });
    expect(await pushVolume({ a: 'three' })).toMatchObject({ ref: 'alice/notes', files: 2 });
    expect((await site.refusal(read, bob)).code).toBe('not_found');
    expect((await site.refusal(['volume', 'push', 'alice/notes', site.folder({ a: 'x' })], bob)).code).toBe(
      'forbidden',
    );
    await site.json('volume share notes bob', alice);
    expect((await site.run(read, bob)).log).toMatch(/notes\/a:three\nnotes\/sub\/b:two\n$/);
    await pushVolume({ sub: 'now a file' }, '--replace');
    expect((await site.run(read, bob)).log).toMatch(/(^|\n)notes\/sub:now a file\n$/);
    expect(await site.json('volume ls', bob)).toMatchObject([{ ref: 'alice/notes', files: 1 }]);
  });

  test.skipIf(lacksBubblewrap)('is read-only, and absent from a job that did not ask for it', async () => {
    await pushVolume({ a: 'one' });
    expect((await site.run(submit('touch "$VOLUMES_DIR/notes/new" || true', '--volume notes'), alice)).log).toContain(
      'Read-only file system',
    );
    expect(
      (
        await site.run(
          `submit ${site.experiment('ls "$VOLUMES_DIR"; find "$TUNEPLANE_STORAGE_ROOT" -name notes')}`,
          alice,
        )
      ).log,
    ).toBe('');
  });
});

describe.skipIf(await lacks('python3'))('a plugin', () => {
  test('is importable once installed, and its digest is checked at submission and again at load', async () => {
    const dir = site.folder({
      'plugin.yaml': 'name: losses\nversion: 1.0.0\nentrypoint: losses:loss',
      'losses.py': 'NAME = "huber"',
    });
    const { ref, digest } = await site.json(['plugin', 'publish', dir], alice);
    const experiment = site.experiment('python3 -c "import losses; print(losses.NAME)"');
    await site.json(`plugin install losses --exp ${experiment}`, alice);
    expect((await site.run(`submit ${experiment}`, alice)).log).toContain('huber');
    expect((await site.refusal(`submit ${experiment}`, bob)).code).toBe('not_found');

    await damage(`submit ${experiment}`, 'plugins');
    expect((await site.json(`submit ${experiment} --wait`, alice, 1)).reason).toContain(
      `The plugin ${ref} is not what was published`,
    );
    const lock = JSON.stringify({ plugins: [{ ref, digest: digestOf(digest) }] });
    writeFiles(join(site.project, 'experiments', experiment), { 'plugins.lock.json': lock });
    expect((await site.refusal(`submit ${experiment}`, alice)).code).toBe('digest_mismatch');
    expect((await site.json(`plugin remove losses --exp ${experiment}`, alice)).plugins).toEqual([]);
  });
});
