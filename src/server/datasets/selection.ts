// The rules for which run's episodes a user may make a dataset of.
import type { EpisodeFilters, FromRunRequest } from '../../contract/api/registry.ts';
import { ENDPOINT_ROLLOUT_METHOD } from '../../contract/endpoint-methods.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import type { JobSpec } from '../../contract/job-spec.ts';
import { formatReference } from '../../contract/reference.ts';
import { servedEnvironments } from '../../contract/run-environment.ts';
import { findRecipe } from '../../recipes/catalog/catalog.ts';
import { resolveConfig } from '../../recipes/config.ts';
import { specOf } from '../db/specs.ts';
import type { Db, RunRow, UserRow } from '../db/tables.ts';
import { requireEnvironments } from '../records/episode-pages.ts';
import { lastSeq } from '../records/numbered-rows.ts';
import type { Selection } from './rollouts.ts';

export interface Order {
  runId: string;
  filters: EpisodeFilters;
  request: FromRunRequest;
  signal: AbortSignal;
}

export async function selectionOf(db: Db, user: UserRow, run: RunRow, order: Order): Promise<Selection> {
  const { runId, filters, request, signal } = order;
  const spec = specOf(run);
  const served = servedEnvironments(spec);
  if (run.operation === 'eval' || served.some(({ serving }) => serving.split !== 'train')) {
    throw new TrainplaneError(
      'invalid_input',
      `${runId} ${spec.rescores ? 'rescored' : 'is'} an evaluation, and its tasks are held out from training. ` +
        'Name a training run, or play the training tasks against an endpoint with "tp rollout".',
    );
  }
  if (!served[0]) {
    const why = spec.environments.length > 0 ? 'a remote service played them' : 'it had no environment';
    throw new TrainplaneError('invalid_input', `${runId} has no episodes here, because ${why}. Name another run.`);
  }
  const { filters: resolved } = await requireEnvironments(db, user, run, filters);
  const before = (await lastSeq(db, 'episodes', runId)) + 1;
  return {
    runId,
    filters: { ...resolved, before },
    environment: formatReference(served[0]),
    systemPrompt: request.system_prompt ? systemPromptOf(spec) : undefined,
    withTools: served.filter(({ serving }) => serving.tools || serving.workspace).map(formatReference),
    keepCutOff: request.keep_cut_off || filters.cut_off === true,
    signal,
  };
}

/** The job adds it to each request, so no episode has it. */
function systemPromptOf({ recipe, experiment, config }: JobSpec): string | undefined {
  if (recipe.name !== ENDPOINT_ROLLOUT_METHOD) return undefined;
  const { system_prompt } = resolveConfig(findRecipe(recipe.name), { experiment, config, set: [] }).values;
  return typeof system_prompt === 'string' ? system_prompt : undefined;
}
