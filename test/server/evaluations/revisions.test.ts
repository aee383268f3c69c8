// Runs that an older revision of a built-in verifier scored. They are played today, and their rows are then aged.
import { beforeAll, expect, test } from 'vitest';
import type { EpisodeRecord } from '../../../src/contract/episode.ts';
import { BUILTIN_REVISIONS } from '../../../src/contract/plugin-entry.ts';
import { withDatabase } from '../../support/deployment/database.ts';
import { Deployment, FOREVER } from '../../support/deployment/deployment.ts';
import { type Move, playMoves, RIGHT } from '../../support/episodes/moves.ts';

const CURRENT = BUILTIN_REVISIONS['builtin:number'];
const ONE_WRONG: Move[] = [0, 'no', 1, '7999'];
const site = Deployment.forSuite();

beforeAll(() => site.pushEnvironment());

/** Leaves the run as a first revision that paid every reply would have, with no measurement stored yet. */
function age(run_id: string, { truncated = false } = {}): Promise<void> {
  return withDatabase(site, async (db) => {
    const rows = await site.api().episodes(run_id, {});
    for (const { seq, ...record } of rows) {
      const episode: EpisodeRecord = { ...record, verifier_revision: undefined, reward: 1 };
      const stored = truncated ? { ...episode, text: '', steps: [], truncated } : episode;
      await db
        .updateTable('episodes')
        .set({ verifier_revision: null, reward: 1, finished: truncated ? 0 : 1 })
        .set({ record: JSON.stringify(stored), record_start: null, record_bytes: null })
        .where((row) => row.and({ run_id, seq }))
        .execute();
    }
    await db.updateTable('runs').set({ measurement: null, reward_sum: rows.length }).where('id', '=', run_id).execute();
  });
}

async function oldEvaluation(environment: string, moves: Move[], options = {}): Promise<string> {
  const { run_id } = await playMoves(site, `eval --environment ${environment}`, moves);
  await age(run_id, options);
  return run_id;
}

const reportOf = async (runId: string) => (await site.api().run(runId)).report;

test('a leaderboard and a comparison keep revisions apart, and name a rescoring that helps', async () => {
  await site.pushEnvironment({ name: 'ranked' });
  const old = await oldEvaluation('ranked', ONE_WRONG);
  await site.pushEnvironment({ name: 'ranked', version: '2.0.0' });
  const board = () => site.api().leaderboard('ranked@1.0.0');
  const command = `tp job rescore ${old} --environment admin/ranked@1.0.0`;
  const asOld = { run_id: old, rescore_with: command, report: { score: 1, verifier_revision: 1 } };
  expect(await board()).toMatchObject({ verifier_revision: 1, entries: [asOld], unranked: [] });

  const fresh = await playMoves(site, 'eval --environment ranked@1.0.0', RIGHT);
  expect(fresh.report).toMatchObject({ verifier: 'builtin:number', verifier_revision: CURRENT });
  const asFresh = { run_id: fresh.run_id, rescore_with: null };
  expect(await board()).toMatchObject({ verifier_revision: CURRENT, entries: [asFresh], unranked: [asOld] });
  for (const pair of [`${old} ${fresh.run_id}`, `${fresh.run_id} ${old}`]) {
    expect(await site.refusal(`compare ${pair}`)).toMatchObject({
      code: 'not_comparable',
      message: expect.stringMatching(`different verifier revisions.* as with "${command}"\\.$`),
    });
  }

  const { run_id: rescored } = await site.run(command.replace('tp ', ''));
  expect(await board()).toMatchObject({
    entries: [asFresh, { run_id: rescored, report: { score: 0.5 } }],
    unranked: [{ run_id: old, rescore_with: null, rescored_by: rescored }],
  });
  expect(await site.json(`compare ${rescored} ${fresh.run_id}`)).toMatchObject({ difference: 0.5 });
});

test('a measurement that was stored without a revision is of the first', async () => {
  const old = await oldEvaluation('sums', RIGHT);
  const { score, interval, bounds, reward_range, pass_at_k } = (await reportOf(old)) ?? {};
  const counts = { tasks: 2, samples: 1, scored: 2, faulted: 0, missing: 0 };
  const measurement = JSON.stringify({ score, interval, bounds, reward_range, pass_at_k, ...counts });
  await withDatabase(site, (db) => db.updateTable('runs').set({ measurement }).where('id', '=', old).execute());
  expect(await reportOf(old)).toMatchObject({ score: 1, verifier_revision: 1, undecided: 0, unreadable: 0 });
  expect((await site.tp(`job status ${old}`)).stdout).toContain('builtin:number (revision 1)');
});

test('resuming scores the kept attempts again, and plays none of them twice', async () => {
  const old = await oldEvaluation('sums --samples 2', ONE_WRONG);
  const resumed = await site.run(`job resume ${old}`);
  expect(resumed.log).toContain('wanted: 0,1\n');
  expect(resumed).toMatchObject({
    episodes: { scored: 4, mean_reward: 0.5 },
    report: { score: 0.5, outdated: 0, verifier_revision: CURRENT },
  });
  const episodes = await site.api().episodes(resumed.run_id, {});
  expect(episodes.map(({ seq, reward, verifier_revision }) => [seq, reward, verifier_revision])).toEqual(
    [0, 1, 0, 1].map((reward, index) => [index + 1, reward, CURRENT]),
  );
  await withDatabase(site, async (db) => {
    const buckets = db.selectFrom('series_buckets').selectAll().where('run_id', '=', resumed.run_id);
    expect(await buckets.where((row) => row.and({ kind: 'reward', width: 8 })).execute()).toMatchObject([
      { counted: 4, total: 2 },
    ]);
  });
  expect(await reportOf(old)).toMatchObject({ bounds: [0.5, 1], verifier_revision: 1 });
});

test('a resumed rescoring scores again what the older revision had scored', async () => {
  const played = await playMoves(site, 'submit --environment sums', [0, 'no', 1, '7222']);
  const { run_id } = await site.run(`job rescore ${played.run_id}`);
  await age(run_id);
  await withDatabase(site, (db) => db.updateTable('runs').set({ state: 'stopped' }).where('id', '=', run_id).execute());
  expect((await site.run(`job resume ${run_id}`)).episodes).toMatchObject({ scored: 2, mean_reward: 0.5 });
});

test('an old attempt that was too large to store is neither rescored nor played again', async () => {
  const incomplete = await oldEvaluation('sums', [0, 'no'], { truncated: true });
  expect(await reportOf(incomplete)).toMatchObject({ score: null, complete_with: null });
  expect((await site.refusal(`job resume ${incomplete}`)).message).toContain('too large to store');

  const whole = await oldEvaluation('sums', RIGHT, { truncated: true });
  const fresh = await playMoves(site, 'eval --environment sums', RIGHT);
  expect((await site.refusal(`compare ${whole} ${fresh.run_id}`)).message).toContain('cannot be rescored');
  const { unranked } = await site.api().leaderboard('sums');
  expect(unranked.find(({ run_id }) => run_id === whole)).toMatchObject({ rescore_with: null, rescored_by: null });
});

test('a resume that was queued with such an attempt ends with no score', async () => {
  const first = await playMoves(site, 'eval --environment sums --samples 2 --profile h200:8', ONE_WRONG);
  const blocker = await site.start(`submit ${site.experiment(FOREVER)} --profile h200:16`);
  const queued = await site.start(`job resume ${first.run_id}`);
  await age(queued, { truncated: true });
  await site.api().stop(blocker);
  const { log, report } = await site.ended(queued);
  expect(log).toContain('wanted: 0,1\n');
  expect(report).toMatchObject({ score: null, scored: 2, missing: 2, outdated: 2, verifier_revision: CURRENT });
});
