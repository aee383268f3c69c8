import { sql } from 'kysely';
import type { RunQuery } from '../../contract/api/runs.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import { soleEnvironment } from '../../contract/run-environment.ts';
import { specOf } from '../db/specs.ts';
import type { Db, RunRow, UserRow } from '../db/tables.ts';
import { mayEvaluate, namesSharedWith, requireEvalGrant, type Shared, visibleRuns } from '../registry/shares.ts';

const MAX_SEARCH_WORDS = 10;

/** The newest first. */
export async function listRuns(db: Db, user: UserRow, filter: RunQuery): Promise<RunRow[]> {
  const {
    experiment,
    state,
    sweep,
    operation = sweep === undefined ? undefined : 'train',
    search = '',
    before,
    limit,
  } = filter;
  const all = filter.all || sweep !== undefined;
  let query = visibleRuns(db, user).orderBy('ordinal', 'desc').limit(limit);
  if (experiment) query = query.where('experiment', '=', experiment);
  if (sweep !== undefined) query = query.where('sweep_id', '=', sweep);
  if (state) query = query.where('state', '=', state);
  if (operation) query = query.where('operation', '=', operation);
  if (before) query = query.where('ordinal', '<', db.selectFrom('runs').select('ordinal').where('id', '=', before));
  const names = sql`lower(id || ' ' || experiment || ' ' || owner || ' ' || coalesce(environment, ''))`;
  for (const word of search
    .toLowerCase()
    .match(/[^\s\0]+/g)
    ?.slice(0, MAX_SEARCH_WORDS) ?? [])
    query = query.where(sql<boolean>`${names} like ${`%${word.replace(/[!%_]/g, '!$&')}%`} escape '!'`);
  if (all && user.role === 'admin') return query.execute();
  const own = await query.where('owner', '=', user.name).execute();
  if (!all) return own;
  // Asked for as one, the two would be found by walking through everyone's runs.
  const shared = await query
    .where('owner', '!=', user.name)
    .where('id', 'in', namesSharedWith(db, user.name, 'run'))
    .execute();
  return [...own, ...shared].sort((a, b) => b.ordinal - a.ordinal).slice(0, limit);
}

/** A run is seen by its owner, by those it is shared with, and by administrators. */
export async function requireRun(db: Db, user: UserRow, id: string): Promise<RunRow> {
  const run = await visibleRuns(db, user).where('id', '=', id).executeTakeFirst();
  if (run) return run;
  throw new TrainplaneError('not_found', `There is no run "${id}" that you may see. "tp job ls" lists yours.`);
}

/** For a run's log, output and samples. An evaluation's may quote the held-out prompts. */
export async function requireRunContent(db: Db, user: UserRow, id: string): Promise<RunRow> {
  const run = await requireRun(db, user, id);
  const evaluated = heldOutFrom(user, run);
  if (evaluated) await requireEvalGrant(db, user.name, evaluated);
  return run;
}

export async function mayReadContent(db: Db, user: UserRow, run: RunRow): Promise<boolean> {
  const evaluated = heldOutFrom(user, run);
  return !evaluated || mayEvaluate(db, user.name, evaluated);
}

export async function requireOwnRun(db: Db, user: UserRow, id: string): Promise<RunRow> {
  const run = await requireRun(db, user, id);
  if (run.owner === user.name || user.role === 'admin') return run;
  throw new TrainplaneError('forbidden', `${id} is ${run.owner}'s run. Ask them, or an administrator.`);
}

/** The environment whose held-out prompts the run's content could show to this user for the first time. */
function heldOutFrom(user: UserRow, run: RunRow): Omit<Shared, 'kind'> | null {
  if (run.operation !== 'eval' || run.owner === user.name) return null;
  return soleEnvironment(specOf(run));
}
