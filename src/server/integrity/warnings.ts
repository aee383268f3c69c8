// What a user should know of a training job that is admitted, because it bears on the scores of what it makes.

import type { JobSpec } from '../../contract/job-spec.ts';
import { formatReference } from '../../contract/reference.ts';
import { servedEnvironments } from '../../contract/run-environment.ts';
import { printsKey, unscannedOf } from '../archives/prints.ts';
import { now } from '../db/ordering.ts';
import { specOrProblem } from '../db/specs.ts';
import type { ArtifactRow, Db, RunRow, UserRow } from '../db/tables.ts';
import { detailsOf, listArtifacts } from '../registry/artifacts.ts';
import { currentName } from '../registry/former-names.ts';
import { mayEvaluate, visibleRuns } from '../registry/shares.ts';
import type { Services } from '../services/services.ts';
import { lineageOf, searchLineage } from './lineage.ts';
import { type Sight, sightOf } from './sight.ts';
import { sourcesOf } from './sources.ts';

const LISTED = 3;
/** Weights, pictures, sound, fonts and compiled code. Reports list them, but nobody expects them to be searched. */
const NOT_DATA =
  /(\.(safetensors|gguf|onnx|ckpt|pth|png|jpe?g|gif|webp|ico|bmp|tiff?|wav|mp[34]|flac|ogg|woff2?|[ot]tf|so|pyc|wasm|node|DS_Store)|(model|optimizer|scheduler|training_args)[\w-]*\.(bin|pt)|\.model)$/i;

export async function trainingWarnings(
  services: Services,
  user: UserRow,
  spec: JobSpec,
  followUps: JobSpec[],
): Promise<string[]> {
  if (spec.operation !== 'train' || spec.rescores) return [];
  const maySee = sightOf(services.db, user);
  return [
    ...(await unscannedData(services, spec, maySee)),
    ...(await contaminatedCheckpoint(services, user, [spec, ...followUps], maySee)),
  ];
}

async function unscannedData(services: Services, spec: JobSpec, maySee: Sight): Promise<string[]> {
  const warnings: string[] = [];
  for (const { label, of, prints } of await sourcesOf(services, spec, now(), now())) {
    const files = unscannedOf(services.home, prints).filter(({ path }) => !NOT_DATA.test(path));
    if (files.length === 0) continue;
    const listed = files.slice(0, LISTED).map(({ path, reason }) => `${path} (${reason.replace(/\.$/, '')})`);
    const more = files.length > LISTED ? `, and ${files.length - LISTED} more` : '';
    warnings.push(
      (await maySee(of))
        ? `${label} has data that could not be fully searched for held-out tasks: ${listed.join(', ')}${more}. ` +
            'Reports will list it as unscanned. Text, JSON, CSV, Parquet and Arrow are searched, also in zip, tar and gzip files.'
        : `a ${of.kind} that is not shared with you has data that could not be fully searched for held-out tasks.`,
    );
  }
  return warnings;
}

async function contaminatedCheckpoint(
  services: Services,
  user: UserRow,
  specs: JobSpec[],
  maySee: Sight,
): Promise<string[]> {
  const checkpoint = specs[0]?.lineage.input_run_id;
  if (!checkpoint) return [];
  const warnings: string[] = [];
  for (const environment of await environmentsAround(services.db, user, checkpoint, specs)) {
    const lineage = await searchLineage(services, checkpoint, printsKey(environment.digest, 'eval'));
    const leaks = lineage.flatMap(({ sources }) => sources).filter(({ found }) => found.length > 0);
    if (!leaks[0]) continue;
    const tasks = new Set(leaks.flatMap(({ found }) => found.map(({ taskIndex }) => taskIndex))).size;
    // To name the source would tell a user who may only train where to read the held-out tasks.
    const isNamed = (await mayEvaluate(services.db, user.name, environment)) && (await maySee(leaks[0].of));
    warnings.push(
      `${checkpoint} is already contaminated: ${tasks} of the eval tasks of ${formatReference(environment)} reached ` +
        `its lineage${isNamed ? `, as in ${leaks[0].label}` : ''}. What starts from it will be reported as ` +
        'contaminated there too. For a clean score, start from another checkpoint.',
    );
  }
  return warnings;
}

/**
 * The versions that the user may see of each environment that the job or the checkpoint's lineage uses, or that the
 * lineage was evaluated on in a run that the user may see. Searching for every environment on the server would hold up
 * the submission.
 */
async function environmentsAround(db: Db, user: UserRow, checkpoint: string, specs: JobSpec[]): Promise<ArtifactRow[]> {
  const lineage = await lineageOf(db, checkpoint);
  const related = [...specs, ...lineage];
  for (const { run_id } of lineage) {
    const evaluations = await evaluationsOf(db, user, run_id);
    related.push(...evaluations.map(specOrProblem).filter((spec) => typeof spec !== 'string'));
  }
  const names = new Set<string>();
  for (const { owner, name } of related.flatMap(servedEnvironments))
    names.add(formatReference(await currentName(db, { kind: 'environment', owner, name })));
  const byTasks = new Map<string, ArtifactRow>();
  for (const row of await listArtifacts(db, user.name, 'environment')) {
    const tasks = detailsOf(row).tasks_digests?.eval;
    // Of the versions that hold out the same tasks, the newest stands for all.
    const key = `${row.owner}/${row.name} ${tasks}`;
    if (tasks && names.has(`${row.owner}/${row.name}`) && !byTasks.has(key)) byTasks.set(key, row);
  }
  return [...byTasks.values()];
}

export function evaluationsOf(db: Db, user: UserRow, runId: string): Promise<RunRow[]> {
  return visibleRuns(db, user).where('operation', '=', 'eval').where('spec', 'like', `%"${runId}"%`).execute();
}
