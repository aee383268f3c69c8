import { LRUCache } from 'lru-cache';
import type { Checkpoint, EvaluationReport, Measurement } from '../../contract/api/evaluations.ts';
import type { Evaluation, JobSpec, ServedEnvironment } from '../../contract/job-spec.ts';
import { formatReference } from '../../contract/reference.ts';
import { servedEnvironments, soleServedEnvironment } from '../../contract/run-environment.ts';
import { isFinal } from '../../contract/run-state.ts';
import { FIRST_REVISION } from '../../contract/verifier-revision.ts';
import type { ImageRecord } from '../../contract/workspace.ts';
import { traitsOf } from '../../environments/drivers/catalog/lookup.ts';
import { samplingOf } from '../../recipes/sampling.ts';
import { specOf } from '../db/specs.ts';
import type { Db, RunRow, UserRow } from '../db/tables.ts';
import { traceHeldOut } from '../integrity/held-out.ts';
import { sightOf } from '../integrity/sight.ts';
import type { Services } from '../services/services.ts';
import { countedAttempts, rewardsByTask } from './attempts.ts';
import { breakdownOf } from './breakdown.ts';
import { measure } from './measure.ts';
import { resumptionOf } from './resumption.ts';
import { currentRevisionOf, revisionOf } from './revisions.ts';
import { mean } from './statistics.ts';

export interface EvaluationSpec extends JobSpec {
  environments: [ServedEnvironment];
  evaluation: Evaluation;
}

/** A run's scores stand, and its leaked tasks can only become more, so their number tells one set from the next. */
const scoresWithout = new LRUCache<string, number>({ max: 10_000 });

export function isScoredEvaluation(spec: JobSpec): spec is EvaluationSpec {
  return spec.evaluation !== null && soleServedEnvironment(spec) !== null;
}

export function checkpointOf({ lineage }: JobSpec): Checkpoint {
  return { input_run_id: lineage.input_run_id, step: lineage.step ?? null };
}

/**
 * From the episodes that the platform scored and the runs' frozen specs. Of what a job said, only its tokens and cut-offs
 * go into it. The indexes of the tasks that were not held out are added to `leaked`.
 */
export async function reportOf(
  services: Services,
  run: RunRow,
  reader: UserRow,
  { maySee = sightOf(services.db, reader), leaked = new Set<number>() } = {},
): Promise<EvaluationReport | undefined> {
  const { db } = services;
  const spec = specOf(run);
  if (!isScoredEvaluation(spec)) return undefined;
  const [environment] = spec.environments;
  const measurement = await measurementOf(db, run, spec);
  const without = async (found: Set<number>) => {
    for (const index of found) leaked.add(index);
    return measurement.score === null ? null : scoreWithout(db, spec, found);
  };
  return {
    ...measurement,
    ...(await traceHeldOut(services, spec, environment, maySee, without)),
    ...(await resumptionOf(db, reader, run, spec, measurement)),
    environment: formatReference(environment),
    part_of: measurement.tasks < environment.task_count ? environment.task_count : null,
    group_by: environment.serving.group_by ?? null,
    environment_digest: environment.digest,
    images: await imagesOf(db, spec),
    sampling: samplingOf(await playerOf(db, spec)),
    verifier: traitsOf(environment.serving).scoredBy,
    rubric: environment.rubric && formatReference(environment.rubric),
    judge_model: await judgeModelOf(db, spec),
    times_evaluated: await timesEvaluated(db, environment),
  };
}

export async function measurementOf(
  db: Db,
  run: RunRow,
  { environments: [environment], evaluation: { samples, limit } }: EvaluationSpec,
): Promise<Measurement> {
  if (run.measurement) {
    const stored = JSON.parse(run.measurement);
    const none = stored.score === null ? null : {};
    return { ...defaultsOfOldMeasurement(environment), components: none, by_group: none, ...stored };
  }
  const attempts = await countedAttempts(db, run.id, samples);
  const design = {
    tasks: Math.min(limit ?? Number.POSITIVE_INFINITY, environment.task_count),
    samples,
    range: environment.serving.reward_range ?? ([0, 1] as [number, number]),
    revision: revisionOf(attempts, environment),
  };
  const whole = measure(attempts, design);
  // The attempts that are missing may be the hard ones, in any group, so a part would mislead.
  const breakdown =
    whole.score === null
      ? { components: null, by_group: null }
      : await breakdownOf(db, run, attempts, whole.reward_range);
  const measurement = { ...whole, ...breakdown };
  if (isFinal(run.state))
    await db
      .updateTable('runs')
      .set({ measurement: JSON.stringify(measurement) })
      .where('id', '=', run.id)
      .execute();
  return measurement;
}

/** A measurement that lacks these fields was stored by a release that had only the first revision. */
function defaultsOfOldMeasurement({ serving }: ServedEnvironment): Partial<Measurement> {
  const verifier_revision = currentRevisionOf(serving) === null ? null : FIRST_REVISION;
  return {
    outdated: 0,
    undecided: 0,
    unreadable: 0,
    truncated: 0,
    tokens: { prompt: null, completion: null },
    verifier_revision,
  };
}

async function scoreWithout(db: Db, spec: EvaluationSpec, leaked: Set<number>): Promise<number | null> {
  const key = `${spec.run_id} ${leaked.size}`;
  const known = scoresWithout.get(key);
  if (known !== undefined) return known;
  const rewards = rewardsByTask(await countedAttempts(db, spec.run_id, spec.evaluation.samples));
  const clean = [...rewards].flatMap(([index, ofTask]) => (leaked.has(index) ? [] : ofTask));
  if (clean.length === 0) return null;
  const score = mean(clean);
  scoresWithout.set(key, score);
  return score;
}

/** The run that generated the rollouts. One that only scores them has no command. */
async function playerOf(db: Db, spec: JobSpec): Promise<JobSpec> {
  const earlier = spec.command.length === 0 && (spec.rescores ?? spec.lineage.resumed_from[0]);
  const run =
    earlier && (await db.selectFrom('runs').select(['id', 'spec']).where('id', '=', earlier).executeTakeFirst());
  return run ? playerOf(db, specOf(run)) : spec;
}

/** A resumed evaluation keeps the rewards of the runs before it, and so their images count too. */
async function imagesOf(db: Db, { workspaces, run_id, lineage }: JobSpec): Promise<ImageRecord[]> {
  if (!workspaces) return [];
  const runs = await db
    .selectFrom('runs')
    .select('images')
    .where('id', 'in', [run_id, ...lineage.resumed_from])
    .execute();
  const images = runs.flatMap((run): ImageRecord[] => JSON.parse(run.images));
  return [...new Map(images.map((image) => [image.name + image.digest, image])).values()];
}

/** The model of the judge, if it had a part in the run's rewards. A rubric always calls it, and a plugin may. */
async function judgeModelOf(db: Db, spec: JobSpec): Promise<string | null> {
  const { judge, run_id, lineage } = spec;
  const environments = servedEnvironments(spec);
  if (!judge || environments.length === 0) return null;
  if (environments.some(({ rubric }) => rubric)) return judge.model;
  const used = await db
    .selectFrom('judge_use')
    .select('run_id')
    .where('run_id', 'in', [run_id, ...lineage.resumed_from])
    .execute();
  return used.length > 0 ? judge.model : null;
}

async function timesEvaluated(db: Db, { tasks_digest }: ServedEnvironment): Promise<number> {
  const { count } = await db
    .selectFrom('runs')
    .select((row) => row.fn.countAll().as('count'))
    .where('evaluated_tasks', '=', tasks_digest)
    .executeTakeFirstOrThrow();
  return Number(count);
}
