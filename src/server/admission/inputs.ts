// The rules for what a job may read and publish. Each resolves a reference for the submitter, or refuses.

import type { Submission } from '../../contract/api/submission.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import { datasetVariable, requireUsableDatasetName } from '../../contract/job-environment.ts';
import type { JobSpec, Pinned } from '../../contract/job-spec.ts';
import { formatReference, parseReference, type Reference } from '../../contract/reference.ts';
import type { VolumePlace } from '../../contract/run-layout.ts';
import { isFinal } from '../../contract/run-state.ts';
import { findRecipe } from '../../recipes/catalog/catalog.ts';
import { resolveConfig } from '../../recipes/config.ts';
import { rowFilesOf } from '../archives/columns.ts';
import { specOf } from '../db/specs.ts';
import { requireRun } from '../records/queries.ts';
import { detailsOf, everyVersionOf, pin, resolveArtifact } from '../registry/artifacts.ts';
import { requireNameNotTransferred } from '../registry/former-names.ts';
import { versionExists } from '../registry/publish.ts';
import { resolveVolume } from '../registry/volumes.ts';
import type { Applicant } from './applicant.ts';

/** Since a stored spec was drafted, the version that it publishes may have been taken. */
export async function requireUsableInputs(applicant: Applicant, spec: JobSpec, follows?: JobSpec): Promise<void> {
  const { operation, output_dataset: output, lineage } = spec;
  await admitOutputDataset(applicant, { operation, output_dataset: output ? formatReference(output) : undefined });
  const { input_run_id } = lineage;
  if (input_run_id && spec.command.length > 0 && !follows) await admitInputRun(applicant, { input_run_id });
  await requireTrainableDatasets(applicant, spec);
}

async function requireTrainableDatasets({ db, user, services }: Applicant, spec: JobSpec): Promise<void> {
  const { operation, experiment, datasets, resources } = spec;
  if (operation !== 'train' || datasets.length === 0) return;
  const recipe = findRecipe(spec.recipe.name);
  await recipe.requireDatasets?.({
    config: resolveConfig(recipe, { experiment, config: spec.config, set: [] }).values,
    overrides: resources.overrides,
    datasets,
    filesOf: async (dataset) => {
      const { bytes } = detailsOf(await resolveArtifact(db, user.name, 'dataset', formatReference(dataset)));
      return rowFilesOf(services.home, dataset, bytes);
    },
  });
}

export async function admitDatasets({ db, user }: Applicant, refs: string[]): Promise<Pinned[]> {
  const datasets: Pinned[] = [];
  for (const ref of refs) datasets.push(pin(await resolveArtifact(db, user.name, 'dataset', ref), 'source'));
  return distinctBy(datasets, ({ name }) => `$${datasetVariable(name)}`);
}

export async function admitVolumes({ db, user }: Applicant, refs: string[]): Promise<JobSpec['volumes']> {
  const volumes: VolumePlace[] = [];
  for (const ref of refs) {
    const { owner, name, folder } = await resolveVolume(db, user.name, ref);
    volumes.push(folder === `${owner}/${name}` ? { owner, name } : { owner, name, folder });
  }
  return distinctBy(volumes, ({ name }) => `$VOLUMES_DIR/${name}`);
}

export async function admitPlugins({ db, user }: Applicant, locked: Submission['plugins']): Promise<Pinned[]> {
  const plugins: Pinned[] = [];
  for (const { ref, digest } of locked) {
    const row = await resolveArtifact(db, user.name, 'plugin', ref);
    if (row.digest !== digest) {
      throw new TrainplaneError(
        'digest_mismatch',
        `plugins.lock.json expects other content of ${ref} than this server has. To accept it, run "tp plugin install ${ref}".`,
      );
    }
    plugins.push(pin(row, 'source'));
  }
  return distinctBy(plugins, ({ name }) => `the plugin "${name}"`);
}

export async function admitOutputDataset(
  { db, user }: Applicant,
  request: Pick<Submission, 'output_dataset' | 'operation'>,
): Promise<JobSpec['output_dataset']> {
  if (request.output_dataset === undefined) return null;
  if (request.operation === 'eval') {
    throw new TrainplaneError(
      'invalid_input',
      'An evaluation sees held-out tasks, so it cannot publish a dataset. Leave --output-dataset out.',
    );
  }
  const { owner = user.name, name, version } = parseReference(request.output_dataset);
  if (owner !== user.name)
    throw new TrainplaneError('forbidden', `You can publish only as ${user.name}. Write ${user.name}/${name}.`);
  requireUsableDatasetName(name);
  await requireNameNotTransferred(db, { kind: 'dataset', owner, name });
  const taken = (await everyVersionOf(db, { kind: 'dataset', owner, name })).find((row) => row.version === version);
  if (taken) throw versionExists(taken);
  return { name, version };
}

export async function admitInputRun(
  { db, user }: Applicant,
  request: Pick<Submission, 'input_run_id'>,
): Promise<JobSpec | null> {
  if (request.input_run_id === undefined) return null;
  const run = await requireRun(db, user, request.input_run_id);
  if (run.operation === 'eval') {
    throw new TrainplaneError(
      'invalid_input',
      `${run.id} is an evaluation, whose output may hold held-out tasks. Name a training run.`,
    );
  }
  const { rescores } = specOf(run);
  if (rescores)
    throw new TrainplaneError(
      'invalid_input',
      `${run.id} only scored rollouts again, and has no output. Name ${rescores}.`,
    );
  if (['queued', 'starting'].includes(run.state) || (isFinal(run.state) && !run.started_at)) {
    throw new TrainplaneError(
      'wrong_state',
      `${run.id} is ${run.state} and has no output. Name a run that has started.`,
    );
  }
  return specOf(run);
}

/** Naming one thing twice is harmless. Two things that a job would find in one place are refused. */
function distinctBy<Item extends Reference>(items: Item[], placeOf: (item: Item) => string): Item[] {
  const byPlace = new Map<string, Item>();
  for (const item of items) {
    const rival = byPlace.get(placeOf(item));
    if (rival && formatReference(rival) !== formatReference(item)) {
      const both = `${formatReference(rival)} and ${formatReference(item)}`;
      throw new TrainplaneError(
        'name_conflict',
        `${both} would both be ${placeOf(item)}. Use one, or push it under another name.`,
      );
    }
    byPlace.set(placeOf(item), item);
  }
  return [...byPlace.values()];
}
