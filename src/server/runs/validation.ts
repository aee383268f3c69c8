// How a training run did on the training tasks that it held back. Runs and checkpoints are chosen by this, and never by eval.
import { sql } from 'kysely';
import type { ValidationResult } from '../../contract/api/sweeps.ts';
import type { JobSpec } from '../../contract/job-spec.ts';
import { digestOf, hexOf } from '../../files/digest.ts';
import type { Db } from '../db/tables.ts';

/** A validation that was cut short, or that mostly faulted, can have any mean. */
const SCORED_SHARE = 0.9;
const REPORTED = ['reward', 'loss'] as const;

type Result = Omit<ValidationResult, 'tasks'> & { run_id: string; isScoredHere: boolean };

/** The best first. Of two steps that did equally well, the later comes first. It includes the runs that this one resumes. */
export async function validationsOf(db: Db, { run_id, lineage }: JobSpec): Promise<Result[]> {
  const runIds = [run_id, ...lineage.resumed_from].reverse();
  const results = (await scoredResults(db, runIds)) ?? (await reportedResults(db, runIds));
  // A resumed run repeats the steps after its checkpoint, and its own result is the one that belongs to what it saved.
  const inOrder = results.sort((a, b) => runIds.indexOf(a.run_id) - runIds.indexOf(b.run_id));
  const byStep = new Map(inOrder.map((result) => [result.step, result]));
  return [...byStep.values()].sort((a, b) => betterFirst(a, b) || b.step - a.step);
}

export async function bestValidationOf(db: Db, spec: JobSpec): Promise<ValidationResult | null> {
  const [best] = await validationsOf(db, spec);
  if (!best) return null;
  const { step, metric, value } = best;
  return { step, metric, value, tasks: best.isScoredHere ? await digestOfTasks(db, best) : null };
}

export function betterFirst(a: Pick<Result, 'metric' | 'value'>, b: Pick<Result, 'value'>): number {
  return a.metric === 'loss' ? a.value - b.value : b.value - a.value;
}

/** Undefined if the runs played no validation episode at a known step. */
async function scoredResults(db: Db, runIds: string[]): Promise<Result[] | undefined> {
  const steps = await db
    .selectFrom('episodes')
    .select(({ fn }) => [
      ...(['run_id', 'train_step'] as const),
      fn.countAll<number>().as('played'),
      fn.count<number>('reward').as('scored'),
      fn.avg<number>('reward').as('mean'),
    ])
    .where('run_id', 'in', runIds)
    // The partial index serves only a query that spells this out.
    .where('validation', '=', sql.lit(1))
    .where('train_step', 'is not', null)
    .groupBy(['run_id', 'train_step'])
    .execute();
  if (steps.length === 0) return undefined;
  // A trainer may validate twice at its last step, so the usual count is the median and not the largest.
  const usual = steps.map(({ played }) => played).sort((a, b) => a - b)[steps.length >> 1] ?? 0;
  return steps
    .filter(({ played, scored }) => scored >= SCORED_SHARE * Math.max(played, usual))
    .map(({ run_id, train_step, mean }) => ({
      run_id,
      step: Number(train_step),
      metric: 'reward',
      value: mean,
      isScoredHere: true,
    }));
}

async function reportedResults(db: Db, runIds: string[]): Promise<Result[]> {
  for (const metric of REPORTED) {
    const points = await db
      .selectFrom('metric_points')
      .select(['run_id', 'step', 'value'])
      .where('run_id', 'in', runIds)
      .where('metric', '=', `validation/${metric}`)
      .orderBy('seq')
      .execute();
    if (points.length > 0)
      return points.flatMap(({ value, ...point }) =>
        value === null ? [] : { ...point, value, metric, isScoredHere: false },
      );
  }
  return [];
}

async function digestOfTasks(db: Db, { run_id, step }: Result): Promise<string> {
  const tasks = await db
    .selectFrom('episodes')
    .select(['environment', 'task_id'])
    .distinct()
    .where((row) => row.and({ run_id, train_step: step, validation: 1 }))
    .execute();
  const names = tasks.map(({ environment, task_id }) => `${environment} ${task_id}`).sort();
  return hexOf(digestOf(names.join('\n'))).slice(0, 12);
}
