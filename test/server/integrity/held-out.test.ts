import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { Deployment } from '../../support/deployment/deployment.ts';
import { submissionOf } from '../../support/deployment/submission.ts';
import { playMoves, RIGHT } from '../../support/episodes/moves.ts';
import { type Files, jsonl } from '../../support/files.ts';
import { lacks } from '../../support/machine/needs.ts';

const site = Deployment.forSuite();
const lacksBubblewrap = await lacks('bubblewrap');
const LEAK = 'Question,Answer\r\nHow many legs has a cat?,4\r\n"WHAT IS  888 + 7000?",7888\r\n';
const push = (kind: string, name: string, files: Files, ...rest: string[]) =>
  site.json([kind, 'push', name, ...rest, site.folder(files)]);
const train = async (flags: string, command = 'true') =>
  (await site.run(`submit ${site.experiment(command)} ${flags}`.trim())).run_id;
const reportOn = async (runId: string) =>
  (await playMoves(site, `eval --environment sums@1.0.0 --run-id ${runId}`, [0, '7888', 1, 'no'])).report;

beforeAll(async () => {
  await site.pushEnvironment();
  await push('dataset', 'leaky', { 'data/chats.csv': LEAK }, 'v1');
});

describe('a training job that is given eval tasks', () => {
  test('in its package is refused, and runs once the command that is named has filtered them', async () => {
    const experiment = site.experiment('true', { 'chats.csv': LEAK });
    const path = `experiments/${experiment}/chats.csv`;
    for (const flag of ['--wait', '--dry-run']) {
      const { code, message } = await site.refusal(`submit ${experiment} --environment sums ${flag}`);
      expect(code).toBe('split_overlap');
      expect(message).toContain(`${path} in the job package holds eval tasks of admin/sums@1.0.0, the first at line 3`);
      expect(message).toContain(`"tp env filter admin/sums@1.0.0 ${path}"`);
    }
    expect(await site.json('job ls')).toEqual([]);
    const copy = await site.json(`env filter admin/sums@1.0.0 ${path}`);
    expect(copy).toEqual({ file: path.replace('.csv', '.filtered.csv'), kept: 1, removed: 1 });
    expect(readFileSync(join(site.project, path), 'utf8')).toBe(LEAK);
    await site.json(`env filter sums ${path} --output ${path}`);
    expect(readFileSync(join(site.project, path), 'utf8')).toContain('legs');
    await site.run(`submit ${experiment} --environment sums`);
  });

  test('in a dataset is refused', async () => {
    const { message } = await site.refusal(`submit ${site.experiment('true')} --environment sums --dataset leaky`);
    expect(message).toContain('data/chats.csv in the dataset admin/leaky@v1');
  });

  test('in a volume is refused until that file is replaced', async () => {
    const command = `submit ${site.experiment('true')} --environment sums --volume notes --dry-run`;
    await push('volume', 'notes', { 'a/chats.csv': LEAK });
    await push('volume', 'notes', { 'a/other.txt': 'Nothing here.' });
    expect((await site.refusal(command)).message).toContain('a/chats.csv in the volume admin/notes');
    await push('volume', 'notes', { 'a/chats.csv': 'Question\nNone\n' });
    await site.json(command);
  });
});

describe.skipIf(lacksBubblewrap)("a report's held_out", () => {
  test('is clean with the base model named, and lists what could not be scanned', async () => {
    await push('dataset', 'blobs', { 'rows.bin': Uint8Array.from({ length: 256 }, (_, byte) => byte) }, 'v1');
    const first = await train('--environment sums --dataset blobs --model org/base');
    const report = await reportOn(await train(`--init-from ${first}`));
    expect(report).toMatchObject({
      held_out: 'clean',
      base_model: 'org/base',
      contamination: null,
      held_out_reason: expect.stringContaining('pre-training is unchecked'),
      unscanned: [{ source: 'the dataset admin/blobs@v1', path: 'rows.bin' }],
    });
    expect(report?.lineage).toHaveLength(3);
  });

  test('follows --init-from and the runs that made datasets, deleted or not', async () => {
    const maker = await train(
      '--dataset leaky --output-dataset derived',
      'echo reworded > "$TUNEPLANE_DATASET_OUT_DIR/a.txt"',
    );
    await site.json(`job delete ${maker}`);
    const report = await reportOn(await train(`--environment sums --init-from ${await train('--dataset derived')}`));
    expect(report).toMatchObject({
      score: 0.5,
      held_out: 'contaminated',
      contamination: {
        tasks: 1,
        score_without: 0,
        sources: [{ run_id: maker, source: 'the dataset admin/leaky@v1', line: 3 }],
      },
    });
  });

  test("catches a task that moved into a later version's training split", async () => {
    const sum = (term: number) => ({ id: `new-${term}`, prompt: `What is ${term} + 7000?`, answer: term + 7000 });
    await site.pushEnvironment(
      { version: '2.0.0' },
      { 'train.jsonl': jsonl([111, 999].map(sum)), 'eval.jsonl': jsonl([sum(555)]) },
    );
    expect(await reportOn(await train('--environment sums@2.0.0'))).toMatchObject({
      held_out: 'contaminated',
      contamination: { tasks: 1, score_without: 1, sources: [{ source: 'the train split of admin/sums@2.0.0' }] },
    });
  });

  test('counts what a volume held while the run read it, and not before or after', async () => {
    await push('volume', 'feed', { 'chats.csv': LEAK });
    await push('volume', 'feed', { 'chats.csv': 'Question\nNone\n' });
    const earlier = await train('--environment sums@1.0.0 --volume feed');
    const waiting = site.experiment('echo ready; until [ -e "$VOLUMES_DIR/feed/new.csv" ]; do sleep 0.1; done');
    const during = await site.start(`submit ${waiting} --environment sums@1.0.0 --volume feed`);
    await site.untilLogged(during, 'ready');
    await push('volume', 'feed', { 'new.csv': LEAK });
    await site.ended(during);
    expect([(await reportOn(earlier))?.held_out, (await reportOn(during))?.held_out]).toEqual([
      'clean',
      'contaminated',
    ]);
  });

  test('is contaminated by an evaluation that brings the answers along', async () => {
    const { report } = await playMoves(site, 'eval --environment sums@1.0.0', RIGHT, { files: { 'crib.csv': LEAK } });
    expect(report).toMatchObject({
      held_out: 'contaminated',
      contamination: { sources: [{ source: 'the job package' }] },
    });
  });

  test('is unknown after a remote environment', async () => {
    site.configure({ allowed_hosts: ['127.0.0.1:9'] });
    await site.json([
      'env',
      'push',
      site.folder({
        'environment.yaml': '{name: far, version: 1.0.0, protocol: openenv-remote, url: "http://127.0.0.1:9"}',
      }),
    ]);
    expect(await reportOn(await train('--environment far'))).toMatchObject({
      held_out: 'unknown',
      held_out_reason: expect.stringContaining('admin/far'),
    });
  });

  test("an evaluation reads the user's cache, and what it writes there is gone afterwards", async () => {
    const model = '$HF_HOME/hub/models--a';
    await train('', `mkdir -p "${model}/refs"; echo weights > "${model}/blob"; echo old > "${model}/refs/main"`);
    const writes = `echo new > "${model}/refs/main"; echo seen > "$HF_HOME/prompts"; echo seen > "$TUNEPLANE_HUB_CACHE/prompts"`;
    const evaluation = await site.run(
      `eval ${site.experiment(`set -e; cat "${model}/blob"; ${writes}; ! echo seen >> "${model}/blob"`)} --environment sums`,
    );
    expect(evaluation.log).toContain('weights');
    const later = await site.run(`submit ${site.experiment(`grep -r . "$HF_HOME" "$TUNEPLANE_HUB_CACHE"`)}`);
    expect(later.log).toMatch(/refs\/main:old/);
    expect(later.log).not.toMatch(/seen|new/);
    expect((await site.refusal(`eval ${site.experiment('true')} --run-id ${evaluation.run_id}`)).message).toContain(
      'Name a training run',
    );
  });
});

test('an unconfined run makes held_out unknown', async () => {
  const bare = Deployment.forTest({}, { TUNEPLANE_BWRAP: '/nonexistent' });
  await bare.pushEnvironment();
  expect((await playMoves(bare, 'eval --environment sums', RIGHT)).report).toMatchObject({
    held_out: 'unknown',
    held_out_reason: expect.stringContaining('unconfined'),
  });
});

test('a push warns if a training prompt quotes an eval task', async () => {
  const quoting = jsonl([
    { prompt: 'An example. What is 888 + 7000? It is 7888. Now, how many legs has a cat?', answer: 4 },
  ]);
  expect((await site.pushEnvironment({ name: 'quoting' }, { 'train.jsonl': quoting })).warnings).toContainEqual(
    expect.stringContaining('quotes 1 eval task whole'),
  );
});

test('a push warns of eval tasks that tools could read, and not of those that only the verifier can', async () => {
  const files = { 'plugin/tools.mjs': 'export class Tools {}', 'plugin/examples.csv': LEAK };
  expect((await site.pushEnvironment({ name: 'shown', tools: 'plugin/tools.mjs:Tools' }, files)).warnings).toEqual([
    expect.stringContaining('plugin/examples.csv:3'),
  ]);
  expect((await site.pushEnvironment({ name: 'unshown' }, files)).warnings).toEqual([]);
});

test('sharing grants train, or train+eval, and evaluating is audited', async () => {
  const bob = { as: 'bob' };
  await site.addUsers('bob');
  const idle = site.experiment('true');
  const own = await playMoves(site, 'eval --environment sums@1.0.0', RIGHT);
  await site.json(`job share ${own.run_id} bob`);
  expect(await site.json('env share sums bob')).toMatchObject({ shared_with: ['bob'], may_evaluate: [] });
  await site.json(`submit ${idle} --environment admin/sums --dry-run`, bob);
  const showPrompts = [`eval ${idle} --environment admin/sums`, `submit ${idle} --environment admin/sums --then eval`];
  for (const command of [
    ...showPrompts,
    ...['logs', 'metrics', 'samples', 'download', 'rescore'].map((verb) => `job ${verb} ${own.run_id}`),
  ])
    expect(await site.refusal(command, bob), command).toMatchObject({
      code: 'forbidden',
      message: expect.stringContaining('--grant train+eval'),
    });
  expect((await site.json(`job status ${own.run_id}`, bob)).report.score).toBe(1);

  await site.json('env share sums bob --grant train+eval');
  expect(await site.json('env share sums bob')).toMatchObject({ may_evaluate: ['bob'] });
  const { run_id } = await playMoves(site, 'eval --environment admin/sums@1.0.0', [0, 'no'], bob);
  expect(await site.api().audit({ actor: 'bob' })).toContainEqual(
    expect.objectContaining({ action: 'evaluate', subject: 'admin/sums@1.0.0', detail: run_id }),
  );
  expect(JSON.stringify(await site.json(`job samples ${run_id}`, bob))).not.toContain('7888');
  const failed = await site.start(`submit ${site.experiment('false')} --environment admin/sums@1.0.0 --then eval`, bob);
  await site.ended(failed);
  await site.json('env share sums bob --grant train');
  for (const id of [run_id, failed])
    await expect(site.api('bob').resume(id)).rejects.toMatchObject({ code: 'forbidden' });
});

test('no step may follow an evaluation, since it could hand the output on to training', async () => {
  const submission = await submissionOf(site, site.experiment('true'));
  await expect(
    site.api().submit({ ...submission, operation: 'eval', environment: 'sums', follow_with: ['export'] }),
  ).rejects.toThrow('no step can follow it');
});

describe("an administrator who has only an evaluation's run", () => {
  let id = '';
  beforeAll(async () => {
    site.tokens.carol = (await site.json('admin user-add carol --role admin')).token;
    await push('dataset', 'private', { 'data/chats.csv': LEAK, 'plans.bin': new Uint8Array(256) }, 'v1');
    id = (await playMoves(site, `eval --environment sums@1.0.0 --run-id ${await train('--dataset private')}`, RIGHT))
      .run_id;
  });

  test('gets its hparams from no route', async () => {
    expect((await site.api().stop(id)).hparams).toHaveProperty('moves');
    for (const run of [await site.api('carol').run(id), await site.api('carol').stop(id)])
      expect(run.hparams).toEqual({});
  });

  test('gets the verdict, and the names and paths of a dataset only once that is shared', async () => {
    await site.api().share({ kind: 'environment', ref: 'sums', add: ['carol'], remove: [] });
    const reports = async () => [
      (await site.api('carol').run(id)).report,
      (await site.api('carol').leaderboard('admin/sums@1.0.0')).entries.find(({ run_id }) => run_id === id)?.report,
    ];
    for (const report of await reports()) {
      expect(report).toMatchObject({
        held_out: 'contaminated',
        unscanned_count: 1,
        contamination: { tasks: 1, sources: [{ source: 'a dataset that is not shared with you', path: '***' }] },
      });
      expect(JSON.stringify(report)).not.toMatch(/private|chats|plans/);
    }
    await site.api().share({ kind: 'dataset', ref: 'private', add: ['carol'], remove: [] });
    for (const report of await reports()) {
      expect(report?.held_out_reason).toContain('the dataset admin/private@v1 (data/chats.csv)');
      expect(report?.unscanned).toMatchObject([{ path: 'plans.bin' }]);
    }
  });
});
