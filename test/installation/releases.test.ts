// What each release stored must open under today's code. scripts/record-release.mjs has a release make its archive.

import { cpSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import Database from 'libsql';
import { extract } from 'tar';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { Transport } from '../../src/client/transport.ts';
import { EXIT_FILE } from '../../src/contract/api/runner-config.ts';
import { CORE_VERSION } from '../../src/installation/installation.ts';
import { hashOf, randomToken } from '../../src/server/accounts/tokens.ts';
import { spaceOf } from '../../src/server/db/free-space.ts';
import { nextOrdinal } from '../../src/server/db/ordering.ts';
import { openSqlite } from '../../src/server/db/sqlite.ts';
import type { RunRow } from '../../src/server/db/tables.ts';
import { NO_TOTALS } from '../../src/server/records/totals.ts';
import { withClockAt } from '../support/clock/clock.ts';
import { withDatabase } from '../support/deployment/database.ts';
import { Deployment } from '../support/deployment/deployment.ts';
import { folderOf, writeFiles } from '../support/files.ts';
import { lacks } from '../support/machine/needs.ts';

const RELEASES = join(import.meta.dirname, '../fixtures', 'releases');
const ARCHIVES = readdirSync(RELEASES).filter((name) => name.endsWith('.tar.gz'));
const INPUTS = '--environment sums --dataset dialogues --volume notes --secret MODEL_KEY';
const ON_SQLITE = { TUNEPLANE_DATABASE_URL: undefined };
const RUNNER_TOKEN = randomToken('runner');
const SUCCESS = { state: 'succeeded', exit_code: 0, reason: null, ended_at: new Date().toISOString() };

interface Release {
  dir: string;
  /** Releases up to 0.2.0 kept too little of a volume to scan it again. */
  hasOldPrints: boolean;
  tokens: Record<string, string>;
  runs: Record<'before' | 'training' | 'after' | 'failed', string>;
  /** What the release itself answered. */
  answers: { as: string; words: string; answer: object }[];
}

/** Gives the site the release's project and tokens, and none of its home. */
function unpack(archive: string, site: Deployment): Release {
  const dir = folderOf();
  extract({ file: join(RELEASES, archive), cwd: dir, sync: true, preserveOwner: false });
  const text = readFileSync(join(dir, 'release.json'), 'utf8');
  const release = JSON.parse(text.replaceAll(`${JSON.parse(text).root}/home/storage`, site.home.storage));
  cpSync(join(dir, 'project'), site.project, { recursive: true });
  Object.assign(site.tokens, release.tokens);
  return { ...release, dir, hasOldPrints: /^0\.[12]\./.test(archive) };
}

function tablesOf(file: string): Record<string, object[]> {
  const db = new Database(file);
  const names = db.prepare("select name from sqlite_master where type = 'table'").pluck().all() as string[];
  const tables = Object.fromEntries(names.map((name) => [name, db.prepare(`select * from ${name}`).all() as object[]]));
  db.close();
  return tables;
}

/** The server goes on trying to send a message that was pending. */
function lastingPart(table: string, row: object): object {
  const { attempts: _, due_at: __, ...message } = row as Record<string, unknown>;
  return table === 'deliveries' ? message : row;
}

/**
 * Some answers depend on the day, such as the GPU-hours used today. The server is therefore asked with its clock at the
 * end of the release's last run. It is stopped afterwards, so that what follows happens today.
 */
async function expectSameAnswers(site: Deployment, { answers, runs, hasOldPrints }: Release): Promise<void> {
  const lastRun = answers.find(({ words }) => words === `job status ${runs.failed}`)?.answer as { ended_at: string };
  await site.json('server start', { env: withClockAt(lastRun.ended_at) });
  // Today's answer may have more fields.
  for (const { as, words, answer } of answers)
    expect(await site.json(words, { as }), words).toMatchObject(hasOldPrints ? withVolumeUnscanned(answer) : answer);
  await site.json('server stop');
}

/**
 * What a volume held is not stored, so it cannot be scanned again as the rest is. The reports of the run that read it must
 * now say so, and differ in nothing else.
 */
function withVolumeUnscanned(answer: object): object {
  return JSON.parse(JSON.stringify(answer), (_, value) => {
    if (!(value?.lineage?.length > 1) || value.unscanned_count !== 0) return value;
    return {
      ...value,
      held_out_reason: value.held_out_reason.replace('here.', 'here, unless in what could not be scanned (1 listed).'),
      unscanned: [{ source: 'the volume alice/notes', path: 'every file' }],
      unscanned_count: 1,
    };
  });
}

async function expectToTrainOn(site: Deployment, { runs }: Release): Promise<string> {
  const run = await site.run(`submit learner ${INPUTS} --init-from ${runs.training}`, { as: 'alice' });
  expect(run.episodes).toMatchObject({ scored: 3, faulted: 1, mean_reward: 2 / 3 });
  for (const input of ['generation 1', 'SCALE = 2', 'Say hello.', 'Carry the one.', 'emases-nepo'])
    expect(run.log).toContain(input);
  return run.run_id;
}

/**
 * Adds copies of the release's runs as an upgrade would find them: one is queued with a `--then` step, one has a live
 * runner, and one has a runner that ended while the server was away. The server must be stopped.
 */
async function leaveUnfinished(site: Deployment, { runs }: Release) {
  const db = openSqlite(site.home.database);
  const rowOf = (id: string) => db.selectFrom('runs').selectAll().where('id', '=', id).executeTakeFirstOrThrow();
  const [training, evaluation] = [await rowOf(runs.training), await rowOf(runs.after)];
  const copyOf = ({ id, spec }: RunRow, newId: string) => {
    const stored = JSON.parse(spec.replaceAll(id, newId).replaceAll(runs.training, 'run-queued'));
    const runtime = { ...stored.runtime, node: process.execPath, path: [dirname(process.execPath)] };
    // The release's Node is gone, and so is the judge that its variables tell the job to call.
    return { ...stored, runtime: { ...runtime, mounts: runtime.path }, env: {} };
  };
  const handle = (progress: object) => JSON.stringify({ engine: { executor: 'local' }, wasOffered: true, ...progress });
  const unfinished: Record<string, Partial<RunRow>> = {
    'run-queued': {
      state: 'queued',
      executor_handle: null,
      follow_ups: JSON.stringify([copyOf(evaluation, 'run-step')]),
    },
    'run-live': {
      state: 'running',
      executor_handle: handle({ claimedUntil: Number.MAX_SAFE_INTEGER }),
      runner_token_hash: hashOf(RUNNER_TOKEN),
    },
    'run-left': { state: 'running', executor_handle: handle({ claimedUntil: 0, startedAt: 1 }) },
  };
  for (const [id, changes] of Object.entries(unfinished)) {
    const fresh = { id, ordinal: nextOrdinal(), spec: JSON.stringify(copyOf(training, id)), ended_at: null };
    await db
      .insertInto('runs')
      .values({ ...training, ...NO_TOTALS, ...fresh, ...changes })
      .execute();
  }
  await db.destroy();
  writeFiles(join(site.home.runs, 'run-left'), { [EXIT_FILE]: JSON.stringify(SUCCESS) });
  return copyOf(training, 'run-live');
}

async function expectUnfinishedRunsToGoOn(site: Deployment, release: Release): Promise<void> {
  const { spec_version: _, ...fieldsThatItsRunnerReads } = await leaveUnfinished(site, release);
  await site.json('server start');
  const runner = new Transport(() => ({ url: site.address.url, token: RUNNER_TOKEN }));
  expect(await runner.json('GET', '/api/runner/spec')).toMatchObject(fieldsThatItsRunnerReads);
  await runner.json('POST', '/api/runner/exit', { body: SUCCESS });
  for (const id of ['run-live', 'run-left']) expect(await site.ended(id)).toMatchObject({ state: 'succeeded' });
  expect(await site.ended('run-queued')).toMatchObject({ state: 'succeeded', episodes: { scored: 3 } });
  await expect.poll(() => site.api().run('run-step')).toMatchObject({ state: 'succeeded', report: { score: 1 } });
}

/** alice leaves, and a group takes over what the release stored for her. */
async function expectToHandOver(site: Deployment, { runs }: Release): Promise<void> {
  await site.addUsers('heir');
  const as = { as: 'heir' };
  const { report } = await site.api('alice').run(runs.after);
  await site.json('admin group-add lab heir');
  expect((await site.json('admin disable alice')).owns).toContainEqual({ kind: 'volume', name: 'notes' });
  await site.json('admin transfer alice lab');
  expect((await site.api('heir').run(runs.after)).report).toMatchObject({
    score: report?.score,
    held_out: report?.held_out,
  });

  await site.api('heir').setSecret('MODEL_KEY', 'open-sesame');
  const inputs = '--environment alice/sums --dataset alice/dialogues --volume lab/notes --secret MODEL_KEY';
  const run = await site.run(`submit learner ${inputs} --init-from ${runs.training}`, as);
  for (const input of ['generation 1', 'SCALE = 2', 'Say hello.', 'Carry the one.']) expect(run.log).toContain(input);
  expect((await site.refusal('submit learner --environment lab/sums --dataset lab/leaky', as)).code).toBe(
    'split_overlap',
  );
  expect((await site.api('heir').ownerStorage('lab')).by_kind.volumes).toBeGreaterThan(0);
}

test('this version has its archive', () => {
  expect(ARCHIVES, 'Run "node scripts/record-release.mjs" as the last step of a release.').toContain(
    `${CORE_VERSION}.tar.gz`,
  );
});

// The stored runs name it.
describe.skipIf(await lacks("the system's python3")).for(ARCHIVES)('%s', (archive) => {
  test('its home opens whole at another path, and work goes on', async () => {
    const site = Deployment.forTest({}, ON_SQLITE);
    const release = unpack(archive, site);
    const { runs } = release;
    cpSync(join(release.dir, 'home'), site.home.home, { recursive: true });

    await expectSameAnswers(site, release);
    expect(await withDatabase(site, spaceOf)).toMatchObject({ canShrink: true });
    const opened = tablesOf(site.home.database);
    // The first two say where the home is, and when it was last locked.
    // The third has rows only while a job runs.
    const {
      deployment: _,
      locks: __,
      rollout_groups: ___,
      ...stored
    } = tablesOf(join(release.dir, 'home', 'state', 'trainplane.db'));
    for (const [table, rows] of Object.entries(stored)) {
      expect(rows, `${table} was stored empty, and so proves nothing`).not.toEqual([]);
      for (const row of rows)
        expect(opened[table], table).toContainEqual(expect.objectContaining(lastingPart(table, row)));
    }

    await site.json('admin maintenance resume');
    await site.json('server stop');
    await expectUnfinishedRunsToGoOn(site, release);
    const as = { as: 'alice' };
    const episodes = await site.api('alice').episodes(runs.training, {});
    expect(episodes).not.toEqual([]);
    expect(await site.api('alice').episodeSummaries(runs.training, {})).toMatchObject(
      episodes.map(({ seq, reward, prompt }) => ({ seq, reward, prompt_preview: prompt })),
    );
    const trained = await expectToTrainOn(site, release);
    const evaluation = await site.run(`eval learner --environment sums --run-id ${trained}`, as);
    expect(await site.json(`compare ${runs.before} ${evaluation.run_id}`, as)).toMatchObject({ difference: 0.5 });
    expect((await site.refusal('submit learner --environment sums --dataset leaky', as)).code).toBe('split_overlap');
    expect(await site.json('env push environments/sums', as)).toMatchObject({ created: false });
    // The Node that these two ran with is gone.
    expect((await site.run(`job rescore ${runs.after}`, as)).report).toMatchObject({ score: 1 });
    expect((await site.run(`job resume ${runs.failed}`, as)).log).toContain('resumed');
    await expectToHandOver(site, release);
  });

  test('its backup restores, and work goes on', async () => {
    const site = Deployment.forTest();
    const release = unpack(archive, site);
    // A pending message is tried again within seconds, and its webhook's last error depends on the allowed hosts.
    const { allowed_hosts } = parse(readFileSync(join(release.dir, 'home', 'server.yaml'), 'utf8'));
    site.configure({ allowed_hosts });
    cpSync(join(release.dir, 'home', 'storage'), site.home.storage, { recursive: true });
    await site.json(['server', 'restore', join(release.dir, 'backup.tar.gz')]);
    expect(statSync(site.home.secretKey).mode & 0o777).toBe(0o600);
    await expectSameAnswers(site, release);
    await site.json('admin maintenance resume');
    await expectToTrainOn(site, release);
    await expectToHandOver(site, release);
  });
});
