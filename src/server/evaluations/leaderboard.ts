import type { EvaluationReport, Leaderboard } from '../../contract/api/evaluations.ts';
import type { JobSpec } from '../../contract/job-spec.ts';
import { formatReference } from '../../contract/reference.ts';
import { specOf } from '../db/specs.ts';
import type { Db, RunRow, UserRow } from '../db/tables.ts';
import { sightOf } from '../integrity/sight.ts';
import { resolveEvenIfRemoved } from '../registry/artifacts.ts';
import { namesOf } from '../registry/removed.ts';
import { visibleRuns } from '../registry/shares.ts';
import type { Services } from '../services/services.ts';
import { checkpointOf, type EvaluationSpec, isScoredEvaluation, reportOf } from './report.ts';
import { countUnscorable, isOldRevision, rescoreCommand } from './revisions.ts';

const NEWEST_RUNS = 200;

type Entry = Leaderboard['entries'][number];

interface Evaluated {
  run: RunRow;
  spec: EvaluationSpec;
  report: EvaluationReport;
  /** An older revision of its built-in verifier scored it. */
  isOld: boolean;
}

export async function leaderboardOf(services: Services, user: UserRow, ref: string): Promise<Leaderboard> {
  const { db } = services;
  const row = await resolveEvenIfRemoved(db, user.name, 'environment', ref);
  const environment = formatReference(row);
  const refs = (await namesOf(db, row)).map((named) => formatReference({ ...named, version: row.version }));
  const runs = await visibleRuns(db, user)
    .where('environment', 'in', refs)
    .where('operation', '=', 'eval')
    .where('ended_at', 'is not', null)
    .orderBy('ordinal', 'desc')
    .limit(NEWEST_RUNS)
    .execute();
  const completed = new Set(runs.flatMap((run) => specOf(run).lineage.resumed_from));
  const maySee = sightOf(db, user);
  const evaluations: Evaluated[] = [];
  for (const run of runs.filter(({ id }) => !completed.has(id))) {
    const [spec, report] = [specOf(run), await reportOf(services, run, user, { maySee })];
    if (!report || !isScoredEvaluation(spec) || report.part_of !== null) continue;
    const [evaluated] = spec.environments;
    evaluations.push({ run, spec, report, isOld: isOldRevision(report.verifier_revision, evaluated) });
  }
  const rescorings = await rescoringsByOrigin(db, evaluations);
  const listed = await Promise.all(evaluations.map((evaluation) => entryOf(db, evaluation, rescorings)));
  if (row.removed_at) for (const entry of listed) entry.rescore_with = null;
  const verifier_revision = rankedRevision(listed);
  const isRanked = ({ report }: Entry) => report.verifier_revision === verifier_revision;
  const scoreOf = ({ report }: Entry) => report.score ?? -Number.MAX_VALUE;
  const bestFirst = listed.filter(isRanked).sort((a, b) => scoreOf(b) - scoreOf(a));
  const sound = bestFirst.filter(({ report }) => report.score !== null && report.held_out !== 'contaminated');
  for (const entry of sound) entry.rank = 1 + sound.findIndex((other) => scoreOf(other) === scoreOf(entry));
  return {
    environment,
    verifier_revision,
    entries: [...sound, ...bestFirst.filter(({ rank }) => rank === null)],
    unranked: listed.filter((entry) => !isRanked(entry)),
  };
}

async function entryOf(db: Db, evaluation: Evaluated, rescorings: Map<string, string>): Promise<Entry> {
  const { run, spec, report, isOld } = evaluation;
  const rescored_by = (isOld && rescorings.get(await originOf(db, spec))) || null;
  // A run with no score needs completing, which scores its attempts again too.
  const needsRescoring = isOld && !rescored_by && report.score !== null && (await countUnscorable(db, spec)) === 0;
  return {
    rank: null,
    run_id: run.id,
    user: run.owner,
    experiment: run.experiment,
    ...checkpointOf(spec),
    created_at: run.created_at,
    report,
    rescored_by,
    rescore_with: needsRescoring ? rescoreCommand(run.id, report.environment) : null,
  };
}

/** The newest revision that has given a score, so that an incomplete run does not unseat a whole ranking. */
function rankedRevision(entries: Entry[]): number | null {
  const scored = entries.filter(({ report }) => report.score !== null);
  const revisions = (scored.length > 0 ? scored : entries).flatMap(({ report }) => report.verifier_revision ?? []);
  return revisions.length > 0 ? Math.max(...revisions) : null;
}

/** The newest rescoring by the current revision, for each run whose rollouts have one. */
async function rescoringsByOrigin(db: Db, newestFirst: Evaluated[]): Promise<Map<string, string>> {
  const rescorings = new Map<string, string>();
  if (!newestFirst.some(({ isOld }) => isOld)) return rescorings;
  for (const { run, spec, report, isOld } of newestFirst) {
    const isDone = run.state === 'succeeded' || report.score !== null;
    if (!spec.rescores || isOld || !isDone) continue;
    const origin = await originOf(db, spec);
    if (!rescorings.has(origin)) rescorings.set(origin, run.id);
  }
  return rescorings;
}

/** The run that played the rollouts. A rescoring may itself have been rescored, and a deleted run keeps its row. */
async function originOf(db: Db, { run_id, rescores }: JobSpec): Promise<string> {
  if (!rescores) return run_id;
  const source = await db.selectFrom('runs').selectAll().where('id', '=', rescores).executeTakeFirstOrThrow();
  return originOf(db, specOf(source));
}
