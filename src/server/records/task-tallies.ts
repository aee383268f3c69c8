// Sums up episodes by task, along the index by task. A filter on another indexed column is written as an expression,
// since the database would otherwise go through that column's whole index for each portion.
import { type RawBuilder, sql } from 'kysely';
import type { RunTaskQuery } from '../../contract/api/run-tasks.ts';
import type { Db } from '../db/tables.ts';

const EPISODES_AT_ONCE = 10_000;

/** PostgreSQL refuses a sum or a square that overflows, and a square that underflows. */
export const REWARD = sql`case when reward > 1e140 then 1e140 when reward < -1e140 then -1e140 else reward end`;
const SQUARE = sql`case when rise < 1e-140 then 0 else rise * rise end`;

export interface Counted
  extends Pick<RunTaskQuery, 'environment' | 'validation' | 'train_step' | 'min_step' | 'max_step'> {
  /** In an evaluation, how many of each task's attempts count. */
  samples?: number;
}

export interface TaskTally {
  /** Null unless the run is a mix. */
  environment: string | null;
  task_index: number;
  task_id: string;
  attempts: number;
  scored: number;
  low: number | null;
  high: number | null;
  /** The sum of how far each reward lies above `low`. Summing the rewards' own squares would lose a small spread. */
  rises: number;
  squares: number;
}

/** Gives the tasks from an index on, a portion at a time. No task is split between two portions. */
export async function* talliesFrom(
  db: Db,
  runId: string,
  first: number,
  counted: Counted,
): AsyncGenerator<TaskTally[]> {
  for (let from = first; from < 2 ** 31; ) {
    const rest = db.selectFrom('episodes').where('run_id', '=', runId).where('task_index', '>=', from);
    const edge = await rest
      .select('task_index')
      .orderBy('task_index')
      .limit(1)
      .offset(EPISODES_AT_ONCE)
      .executeTakeFirst();
    const to = edge?.task_index ?? 2 ** 31 - 1;
    yield await talliesBetween(db, runId, [from, to], counted);
    from = to + 1;
  }
}

export function isInEnvironment(ref: string): RawBuilder<boolean> {
  return sql`environment || '' = ${ref}`;
}

async function talliesBetween(db: Db, runId: string, [from, to]: number[], counted: Counted): Promise<TaskTally[]> {
  // An evaluation keeps the fault of an attempt that a later run scored, and that is still one attempt.
  const attempts = counted.samples === undefined ? sql`count(*)` : sql`count(distinct attempt)`;
  const { rows } = await sql<TaskTally>`
    select environment, task_index, min(task_id) as task_id, ${attempts} as attempts, count(reward) as scored,
      min(reward) as low, max(reward) as high, coalesce(sum(rise), 0) as rises, coalesce(sum(${SQUARE}), 0) as squares
    from (
      select environment, task_index, task_id, attempt, reward,
        ${REWARD} - min(${REWARD}) over (partition by task_index, environment) as rise
      from episodes
      where run_id = ${runId} and task_index between ${from} and ${to} and ${sql.join(conditionsOf(counted), sql` and `)}
    ) as counted
    group by task_index, environment`.execute(db);
  return rows;
}

function conditionsOf({
  environment,
  validation,
  train_step,
  min_step,
  max_step,
  samples,
}: Counted): RawBuilder<unknown>[] {
  return [
    sql`status != 'abandoned'`,
    sql`validation = ${validation ? 1 : 0}`,
    environment !== undefined && isInEnvironment(environment),
    train_step !== undefined && sql`train_step + 0 = ${train_step}`,
    min_step !== undefined && sql`train_step + 0 >= ${min_step}`,
    max_step !== undefined && sql`train_step + 0 <= ${max_step}`,
    samples !== undefined && sql`attempt <= ${samples}`,
  ].filter((condition) => condition !== false);
}
