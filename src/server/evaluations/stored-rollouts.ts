// What a run takes over from another: an evaluation's attempts when it completes one, and rollouts to score again.

import type { JobSpec } from '../../contract/job-spec.ts';
import { isMix } from '../../contract/mix.ts';
import { formatReference } from '../../contract/reference.ts';
import { soleServedEnvironment } from '../../contract/run-environment.ts';
import { parseEpisode } from '../../contract/spooled-episode.ts';
import { isOutdated } from '../../contract/verifier-revision.ts';
import { specOf } from '../db/specs.ts';
import type { Db, RunRow } from '../db/tables.ts';
import { insertEpisodes, RECORD_PLACE, withRecords } from '../records/episode-rows.ts';
import { countEpisodes, NO_TOTALS } from '../records/totals.ts';
import { environmentKnownAs } from '../registry/former-names.ts';
import { countedAttempts } from './attempts.ts';
import { currentRevisionOf } from './revisions.ts';

const PAGE = 5000;
const NEWLINE = Buffer.from('\n');

type Condition = { status: 'scored' } | { finished: 1; environment?: string } | Record<string, never>;

/** Copies an earlier run's counted episodes into the run that resumes it, so that its report needs no other run. */
export async function carryEpisodes(tx: Db, { run_id, evaluation, rescores, lineage }: JobSpec): Promise<void> {
  const [earlier] = lineage.resumed_from;
  if (!earlier || !(evaluation || rescores)) return;
  const pages = evaluation ? countedIn(tx, earlier, evaluation.samples) : pagesOf(tx, earlier, { status: 'scored' });
  let totals = NO_TOTALS;
  for await (const page of pages) {
    for await (const portion of withRecords(tx, earlier, page)) {
      const added = portion.map(({ seq, record }) => ({ seq, record, episode: parseEpisode(record.toString()) }));
      await insertEpisodes(tx, run_id, added);
      totals = await countEpisodes(tx, run_id, totals, { added });
    }
  }
}

/** The records that the run's episode server starts from, as JSON Lines. */
export async function* storedRollouts(db: Db, run: RunRow): AsyncGenerator<Buffer> {
  const spec = specOf(run);
  const { rescores, evaluation } = spec;
  if (!rescores && !evaluation) return;
  const source = rescores ?? run.id;
  const done = rescores ? await rescoredAlready(db, spec) : new Set();
  const pages = evaluation
    ? countedIn(db, source, evaluation.samples)
    : pagesOf(db, source, { finished: 1, environment: await partOfMix(db, source, spec) });
  for await (const page of pages) {
    const wanted = page.filter(({ episode_id }) => !done.has(episode_id));
    for await (const portion of withRecords(db, source, wanted))
      yield Buffer.concat(portion.flatMap(({ record }) => [record, NEWLINE]));
  }
}

/** If the run that is scored again is a mix, the environment whose rollouts this one takes. */
async function partOfMix(db: Db, runId: string, rescoring: JobSpec): Promise<string | undefined> {
  const played = specOf(
    await db.selectFrom('runs').select(['id', 'spec']).where('id', '=', runId).executeTakeFirstOrThrow(),
  );
  const wanted = soleServedEnvironment(rescoring);
  if (!isMix(played) || !wanted) return undefined;
  return formatReference(await environmentKnownAs(db, `${wanted.owner}/${wanted.name}`, played.environments));
}

/** The ids of the episodes that a resumed rescoring has a current reward for. */
async function rescoredAlready(db: Db, spec: JobSpec): Promise<Set<string>> {
  const environment = soleServedEnvironment(spec);
  const revision = environment && currentRevisionOf(environment.serving);
  const done = new Set<string>();
  for await (const page of pagesOf(db, spec.run_id, { status: 'scored' })) {
    for (const episode of page) if (!isOutdated(episode, revision)) done.add(episode.episode_id);
  }
  return done;
}

async function* countedIn(db: Db, runId: string, samples: number) {
  const counted = new Set((await countedAttempts(db, runId, samples)).map(({ seq }) => seq));
  for await (const page of pagesOf(db, runId, {})) yield page.filter(({ seq }) => counted.has(seq));
}

async function* pagesOf(db: Db, runId: string, condition: Condition) {
  for (let after: number | undefined = 0; after !== undefined; ) {
    const page = await pageAfter(db, runId, condition, after);
    yield page;
    after = page[PAGE - 1]?.seq;
  }
}

function pageAfter(db: Db, runId: string, condition: Condition, after: number) {
  return db
    .selectFrom('episodes')
    .select(RECORD_PLACE)
    .select(['episode_id', 'status', 'verifier_revision'])
    .where((row) => row.and({ run_id: runId, ...condition }))
    .where('seq', '>', after)
    .orderBy('seq')
    .limit(PAGE)
    .execute();
}
