import type { Leaderboard } from '../../contract/api/evaluations.ts';
import { formatReference } from '../../contract/reference.ts';
import type { UserRow } from '../db/tables.ts';
import { sightOf } from '../integrity/sight.ts';
import { resolveArtifact } from '../registry/artifacts.ts';
import { visibleRuns } from '../runs/queries.ts';
import { specOf } from '../runs/spec.ts';
import type { Services } from '../services.ts';
import { reportOf } from './report.ts';

const NEWEST_RUNS = 200;

type Entry = Leaderboard['entries'][number];

export async function leaderboardOf(services: Services, user: UserRow, ref: string): Promise<Leaderboard> {
  const { db } = services;
  const environment = formatReference(await resolveArtifact(db, user.name, 'environment', ref));
  const runs = await visibleRuns(db, user)
    .where((row) => row.and({ environment, operation: 'eval' }))
    .where('ended_at', 'is not', null)
    .orderBy('ordinal', 'desc')
    .limit(NEWEST_RUNS)
    .execute();
  const completed = new Set(runs.flatMap((run) => specOf(run).lineage.resumed_from));
  const maySee = sightOf(db, user);
  const entries: Entry[] = [];
  for (const run of runs.filter(({ id }) => !completed.has(id))) {
    const report = await reportOf(services, run, maySee);
    const { id: run_id, owner, experiment, created_at } = run;
    const { input_run_id } = specOf(run).lineage;
    if (report) entries.push({ run_id, user: owner, experiment, input_run_id, created_at, report });
  }
  const rank = ({ report }: Entry) => report.score ?? -Number.MAX_VALUE;
  return { environment, entries: entries.sort((a, b) => rank(b) - rank(a)) };
}
