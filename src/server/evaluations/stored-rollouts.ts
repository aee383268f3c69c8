// What a run takes over from another: an evaluation's attempts when it completes one, and rollouts to score again.

import type { JobSpec } from '../../contract/job-spec.ts';
import { soleServedEnvironment } from '../../contract/run-environment.ts';
import { isOutdated } from '../../contract/verifier-revision.ts';
import { insertRows } from '../db/insert-rows.ts';
import { specOf } from '../db/specs.ts';
import type { Db, RunRow } from '../db/tables.ts';
import { numberedEpisode } from '../records/episodes.ts';
import { countEpisodes, NO_TOTALS } from '../records/totals.ts';
import { countedAttempts } from './attempts.ts';
import { currentRevisionOf } from './revisions.ts';

const AT_ONCE = 200;

/** Copies an earlier run's counted episodes into the run that resumes it, so that its report needs no other run. */
export async function carryEpisodes(tx: Db, { run_id, evaluation, rescores, lineage }: JobSpec): Promise<void> {
  const [earlier] = lineage.resumed_from;
  if (!earlier || !(evaluation || rescores)) return;
  const seqs = evaluation
    ? (await countedAttempts(tx, earlier, evaluation.samples)).map(({ seq }) => seq)
    : (await scoredIn(tx, earlier)).map(({ seq }) => seq);
  let totals = NO_TOTALS;
  for await (const rows of episodesAt(tx, earlier, seqs)) {
    await insertRows(
      tx,
      'episodes',
      rows.map((row) => ({ ...row, run_id })),
    );
    totals = await countEpisodes(tx, run_id, totals, { added: rows.map(numberedEpisode) });
  }
}

/** The records that the run's episode server starts from, as JSON Lines. */
export async function* storedRollouts(db: Db, run: RunRow): AsyncGenerator<string> {
  const spec = specOf(run);
  const { rescores, evaluation } = spec;
  if (!rescores && !evaluation) return;
  const source = rescores ?? run.id;
  const seqs = evaluation
    ? (await countedAttempts(db, source, evaluation.samples)).map(({ seq }) => seq)
    : (
        await db.selectFrom('episodes').select('seq').where('run_id', '=', source).where('finished', '=', 1).execute()
      ).map(({ seq }) => seq);
  const environment = soleServedEnvironment(spec);
  const revision = environment && currentRevisionOf(environment.serving);
  const kept = rescores ? await scoredIn(db, run.id) : [];
  const done = new Set(kept.filter((episode) => !isOutdated(episode, revision)).map(({ episode_id }) => episode_id));
  for await (const rows of episodesAt(db, source, seqs)) {
    for (const { episode_id, record } of rows) if (!done.has(episode_id)) yield `${record}\n`;
  }
}

function scoredIn(db: Db, runId: string) {
  return db
    .selectFrom('episodes')
    .select(['seq', 'episode_id', 'status', 'verifier_revision'])
    .where('run_id', '=', runId)
    .where('status', '=', 'scored')
    .execute();
}

async function* episodesAt(db: Db, runId: string, seqs: number[]) {
  seqs.sort((a, b) => a - b);
  for (let start = 0; start < seqs.length; start += AT_ONCE) {
    const some = seqs.slice(start, start + AT_ONCE);
    yield await db
      .selectFrom('episodes')
      .selectAll()
      .where('run_id', '=', runId)
      .where('seq', 'in', some)
      .orderBy('seq')
      .execute();
  }
}
