import { sql } from 'kysely';
import type { RunQuery } from '../../contract/api/runs.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import { soleEnvironment } from '../../contract/run-environment.ts';
import { actsFor, ownersFor } from '../accounts/groups.ts';
import { requireOwner } from '../accounts/users.ts';
import { contains } from '../db/contains.ts';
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
    since,
    limit,
  } = filter;
  const all = filter.all || sweep !== undefined;
  let query = visibleRuns(db, user).orderBy('ordinal', 'desc').limit(limit);
  if (experiment) query = query.where('experiment', '=', experiment);
  if (sweep !== undefined) query = query.where('sweep_id', '=', sweep);
  if (state) query = query.where('state', '=', state);
  if (operation) query = query.where('operation', '=', operation);
  if (before) query = query.where('ordinal', '<', db.selectFrom('runs').select('ordinal').where('id', '=', before));
  const names = sql`id || ' ' || experiment || ' ' || owner || ' ' || coalesce(environment, '')`;
  for (const word of search.match(/[^\s\0]+/g)?.slice(0, MAX_SEARCH_WORDS) ?? [])
    query = query.where(contains(names, word));
  if (since) {
    const time = new Date(since);
    // An ordinal is a time in microseconds, taken just before `created_at`. Unlike that, it has an index.
    query = query.where('ordinal', '>', (time.getTime() - 60_000) * 1000).where('created_at', '>=', time.toISOString());
  }
  // Asked for as one, these parts would be found by walking through everyone's runs.
  const newestOf = async (parts: (typeof query)[]) => {
    const runs = new Map<string, RunRow>();
    for (const part of parts) for (const run of await part.execute()) runs.set(run.id, run);
    return [...runs.values()].sort((a, b) => b.ordinal - a.ordinal).slice(0, limit);
  };
  if (filter.user !== undefined) {
    const { name } = await requireOwner(db, filter.user);
    return newestOf([query.where('owner', '=', name), query.where('submitter', '=', name)]);
  }
  if (!all) return query.where('owner', '=', user.name).execute();
  if (user.role === 'admin') return query.execute();
  return newestOf([
    ...(await ownersFor(db, user.name)).map((owner) => query.where('owner', '=', owner)),
    query.where('id', 'in', namesSharedWith(db, user.name, 'run')),
  ]);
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
  if (user.role === 'admin' || (await actsFor(db, user.name, run.owner))) return run;
  throw new TrainplaneError('forbidden', `${id} is ${run.owner}'s run. Ask them, or an administrator.`);
}

/**
 * The environment whose held-out prompts the run's content could show to this user for the first time. Only its
 * submitter was admitted to them, whoever owns the run now.
 */
function heldOutFrom(user: UserRow, run: RunRow): Omit<Shared, 'kind'> | null {
  if (run.operation !== 'eval' || run.submitter === user.name) return null;
  return soleEnvironment(specOf(run));
}
