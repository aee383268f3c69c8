// How a training run did on the training tasks that it held back. Runs and checkpoints are chosen by this, and never by eval.
import { sql } from 'kysely';
import type { ValidationResult } from '../../contract/api/sweeps.ts';
import type { JobSpec } from '../../contract/job-spec.ts';
import { servedEnvironments } from '../../contract/run-environment.ts';
import { digestOf, hexOf } from '../../files/digest.ts';
import type { Db } from '../db/tables.ts';
import { REWARD } from '../records/task-tallies.ts';

/** A validation of fewer tasks than this share of the run's largest was cut short, and can have any mean. */
const WHOLE_SHARE = 0.9;
const REPORTED = ['reward', 'loss'] as const;

export type Validation = Omit<ValidationResult, 'tasks' | 'saved'> & { run_id: string; isScoredHere: boolean };

/** The best first. Of two steps that did equally well, the later comes first. It includes the runs that this one resumes. */
export async function validationsOf(db: Db, spec: JobSpec): Promise<Validation[]> {
  const runIds = [spec.run_id, ...spec.lineage.resumed_from].reverse();
  const results = (await scoredResults(db, spec, runIds)) ?? (await reportedResults(db, runIds));
  // A resumed run repeats the steps after its checkpoint, and its own result is the one that belongs to what it saved.
  const inOrder = results.sort((a, b) => runIds.indexOf(a.run_id) - runIds.indexOf(b.run_id));
  const byStep = new Map(inOrder.map((result) => [result.step, result]));
  return [...byStep.values()].sort((a, b) => betterFirst(a, b) || b.step - a.step);
}

export async function describeValidation(db: Db, validation: Validation): Promise<Omit<ValidationResult, 'saved'>> {
  const { run_id, isScoredHere, ...result } = validation;
  if (!isScoredHere) return { ...result, tasks: null };
  const tasks = await episodesOf(db, [run_id])
    .select(['environment', 'task_id'])
    .distinct()
    .where('train_step', '=', result.step)
    .execute();
  const names = tasks.map(({ environment, task_id }) => `${environment} ${task_id}`).sort();
  return { ...result, tasks: hexOf(digestOf(names.join('\n'))).slice(0, 12) };
}

type Ranked = Pick<Validation, 'metric' | 'at_worst'>;

/** It goes by the worst case, so that a policy gains nothing by causing faults where it would have failed. */
export function betterFirst(a: Ranked, b: Ranked): number {
  return a.metric === 'loss' ? a.at_worst - b.at_worst : b.at_worst - a.at_worst;
}

/** Undefined if the runs played no validation episode at a known step. */
async function scoredResults(db: Db, spec: JobSpec, runIds: string[]): Promise<Validation[] | undefined> {
  const steps = await episodesOf(db, runIds)
    .select(({ fn }) => [
      ...(['run_id', 'train_step'] as const),
      fn.countAll<number>().as('played'),
      fn.count<number>('reward').as('scored'),
      fn.count<number>('task_id').distinct().as('tasks'),
      sql<number>`sum(${REWARD})`.as('total'),
    ])
    .where('train_step', 'is not', null)
    .groupBy(['run_id', 'train_step'])
    .execute();
  const [first, second] = steps;
  if (!first) return undefined;
  if (!second && !(await wentOnAfter(db, first.run_id, Number(first.train_step)))) return [];
  const mostTasks = steps.reduce((most, { tasks }) => Math.max(most, tasks), 0);
  const worst = steps.some(({ played, scored }) => scored < played) ? await worstRewardOf(db, spec, runIds) : 0;
  return steps
    .filter(({ tasks, scored }) => scored > 0 && tasks >= WHOLE_SHARE * mostTasks)
    .map(({ run_id, train_step, played, scored, total }) => ({
      run_id,
      step: Number(train_step),
      metric: 'reward',
      value: total / scored,
      unscored: played - scored,
      at_worst: (total + worst * (played - scored)) / played,
      isScoredHere: true,
    }));
}

/** A run that faults wherever it would fail never shows the worst reward itself, so its whole sweep is asked. */
async function worstRewardOf(db: Db, spec: JobSpec, runIds: string[]): Promise<number> {
  const declared = Math.min(...servedEnvironments(spec).map(({ serving }) => serving.reward_range?.[0] ?? 0));
  const rivals = spec.sweep
    ? await db
        .selectFrom('runs')
        .select('id')
        .where('sweep_id', '=', spec.sweep.id)
        .where('operation', '=', 'train')
        .execute()
    : [];
  const { lowest } = await db
    .selectFrom('episodes')
    .select(sql<number | null>`min(${REWARD})`.as('lowest'))
    .where('run_id', 'in', [...runIds, ...rivals.map(({ id }) => id)])
    .where('reward', '<', declared)
    .executeTakeFirstOrThrow();
  return lowest ?? declared;
}

/** A run's only validation has no other to be measured against, so only what followed can show that it ended. */
async function wentOnAfter(db: Db, runId: string, step: number): Promise<boolean> {
  const succeeded = db.selectFrom('runs').select('id').where('id', '=', runId).where('state', '=', 'succeeded');
  const later = db.selectFrom('episodes').select('seq').where('run_id', '=', runId).where('train_step', '>', step);
  return Boolean((await succeeded.executeTakeFirst()) ?? (await later.limit(1).executeTakeFirst()));
}

async function reportedResults(db: Db, runIds: string[]): Promise<Validation[]> {
  for (const metric of REPORTED) {
    const points = await db
      .selectFrom('metric_points')
      .select(['run_id', 'step', 'value'])
      .where('run_id', 'in', runIds)
      .where('metric', '=', `validation/${metric}`)
      .orderBy('seq')
      .execute();
    if (points.length === 0) continue;
    return points.flatMap(({ value, ...point }) =>
      value === null ? [] : { ...point, metric, value, unscored: 0, at_worst: value, isScoredHere: false },
    );
  }
  return [];
}

function episodesOf(db: Db, runIds: string[]) {
  // The partial index serves only a query that spells the 1 out.
  return db.selectFrom('episodes').where('run_id', 'in', runIds).where('validation', '=', sql.lit(1));
}
