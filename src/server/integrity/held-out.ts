// Follows an evaluation back through everything that its model was made from.
import type { HeldOut, Leak } from '../../contract/api/evaluations.ts';
import type { JobSpec, ServedEnvironment } from '../../contract/job-spec.ts';
import { formatReference } from '../../contract/reference.ts';
import { now } from '../db/ordering.ts';
import type { Db, RunRow } from '../db/tables.ts';
import { specOf } from '../runs/spec.ts';
import type { Services } from '../services.ts';
import { printsKey, tasksIn, unscannedOf } from './prints.ts';
import { sourcesOf } from './sources.ts';

const UNSCANNED_LISTED = 100;

export async function traceHeldOut(
  { db, home }: Services,
  evaluation: RunRow,
  environment: ServedEnvironment,
  scoreWithout: (tasks: Set<number>) => Promise<number | null>,
): Promise<HeldOut> {
  const lineage = await lineageOf(db, evaluation);
  const leaked = new Set<number>();
  const leaks: Leak[] = [];
  const unscanned: HeldOut['unscanned'] = [];
  const searched = new Set<string>();
  for (const run of lineage) {
    const spec = specOf(run);
    for (const { label: source, prints } of await sourcesOf(db, spec, run.started_at ?? now(), run.ended_at ?? now())) {
      if (searched.has(prints)) continue;
      searched.add(prints);
      const found = await tasksIn(home, prints, printsKey(environment.digest, 'eval'));
      for (const { taskIndex } of found) leaked.add(taskIndex);
      if (found[0])
        leaks.push({ run_id: run.id, source, path: found[0].path, line: found[0].line, tasks: found.length });
      for (const file of unscannedOf(home, prints)) unscanned.push({ source, ...file });
    }
    for (const { path } of spec.resources.mounts.filter((mount) => !searched.has(mount.path))) {
      searched.add(path);
      unscanned.push({
        source: `the profile ${spec.resources.profile}`,
        path,
        reason: 'it is mounted from the machine',
      });
    }
  }

  const doubts = lineage.flatMap((run) => doubtAbout(specOf(run)) ?? []);
  const base = baseModelOf(evaluation, lineage);
  const [held_out, held_out_reason] = verdictOf(leaks, leaked.size, doubts, base, unscanned.length);
  return {
    ...{ held_out, held_out_reason, base_model: base, lineage: lineage.map(({ id }) => id) },
    contamination:
      leaks.length > 0 ? { tasks: leaked.size, sources: leaks, score_without: await scoreWithout(leaked) } : null,
    unscanned: unscanned.slice(0, UNSCANNED_LISTED),
    unscanned_count: unscanned.length,
  };
}

/** The evaluation first. Deleted runs keep their rows for this. */
async function lineageOf(db: Db, evaluation: RunRow): Promise<RunRow[]> {
  const runs = new Map([[evaluation.id, evaluation]]);
  for (const run of runs.values()) {
    const { lineage, rescores, datasets } = specOf(run);
    const parents = [rescores, lineage.input_run_id, ...lineage.resumed_from];
    for (const { owner, name, version } of datasets) {
      const dataset = await db
        .selectFrom('artifacts')
        .select('produced_by')
        .where((row) => row.and({ kind: 'dataset', owner, name, version }))
        .executeTakeFirstOrThrow();
      parents.push(dataset.produced_by);
    }
    for (const id of parents) {
      if (id && !runs.has(id))
        runs.set(id, await db.selectFrom('runs').selectAll().where('id', '=', id).executeTakeFirstOrThrow());
    }
  }
  return [...runs.values()];
}

function doubtAbout({ run_id, evaluation, remote_environment: remote, isolation }: JobSpec): string | undefined {
  if (evaluation?.model_url) return 'The model is behind an endpoint, so what it was trained on is not known here.';
  if (remote) return `${run_id} trained on ${formatReference(remote)}, whose tasks only the remote service knows.`;
  return isolation === 'none' ? `${run_id} ran unconfined, and could read the eval tasks.` : undefined;
}

/** What the first run of the checkpoint's chain began from. */
function baseModelOf(run: RunRow, lineage: RunRow[]): string | null {
  const { model, lineage: own } = specOf(run);
  const parent = lineage.find(({ id }) => id === own.input_run_id);
  return (parent && baseModelOf(parent, lineage)) ?? model;
}

function verdictOf(
  leaks: Leak[],
  tasks: number,
  doubts: string[],
  base: string | null,
  unscanned: number,
): [HeldOut['held_out'], string] {
  if (leaks.length > 0) {
    const sources = leaks.map(
      ({ run_id, source, path, tasks: some }) => `${some} reached ${run_id} in ${source} (${path})`,
    );
    return [
      'contaminated',
      `${tasks} of the eval tasks ${tasks === 1 ? 'was' : 'were'} not held out: ${sources.join('; ')}.`,
    ];
  }
  if (doubts.length > 0) return ['unknown', [...new Set(doubts)].join(' ')];
  const caveat = unscanned > 0 ? `, unless in what could not be scanned (${unscanned} listed)` : '';
  const model = base
    ? `The base model is ${base}, and its`
    : 'No base model is named in config.yaml. If there is one, its';
  return ['clean', `No eval task reached any run of its lineage here${caveat}. ${model} pre-training is unchecked.`];
}
