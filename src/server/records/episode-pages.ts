// A run's episodes as a user may read them: whole, or as summaries.

import { type EpisodeQuery, type EpisodeSummary, storedEpisode } from '../../contract/api/runs.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import type { ServedEnvironment } from '../../contract/job-spec.ts';
import { isMix } from '../../contract/mix.ts';
import { formatReference } from '../../contract/reference.ts';
import { servedEnvironments } from '../../contract/run-environment.ts';
import { parseEpisode } from '../../contract/spooled-episode.ts';
import { actsFor } from '../accounts/groups.ts';
import { specOf } from '../db/specs.ts';
import type { Db, RunRow, UserRow } from '../db/tables.ts';
import { maySeeVersion } from '../registry/artifacts.ts';
import { currentOwner, environmentKnownAs } from '../registry/former-names.ts';
import { episodePage } from './episode-filters.ts';
import { promptPreviewOf, RECORD_PLACE, withRecords } from './episode-rows.ts';
import { collectGarbageWithin } from './garbage.ts';
import { asJsonList } from './json-list.ts';
import { withinBytes } from './portions.ts';

/** A page of episodes, as JSON text. What may quote an answer is the environment's owner's alone. */
export async function episodesAsJson(
  db: Db,
  user: UserRow,
  run: RunRow,
  query: EpisodeQuery,
): Promise<AsyncIterable<string> | string[]> {
  const { environments, filters } = await requireEnvironments(db, user, run, query);
  const [first] = environments;
  if (!first) return ['[]'];
  const owned = await ownedAmong(db, user, environments);
  const ownsAll = owned.length === environments.length;
  const places = await (await episodePage(db, run.id, filters)).select(RECORD_PLACE).execute();
  return asJsonList(withRecords(db, run.id, withinBytes(places, query.max_bytes)), ({ seq, record }) => {
    const stored = parseEpisode(record.toString());
    collectGarbageWithin(record.length);
    // Only a release that gave a run one environment stored episodes without their own.
    const environment = stored.environment ?? formatReference(first);
    // Parsing drops whatever the schema does not declare, as it does for a reply that is not streamed.
    const episode = storedEpisode.parse({ ...stored, environment, seq });
    if (ownsAll || owned.includes(environment)) return episode;
    return {
      ...episode,
      state: undefined,
      details: undefined,
      fault: episode.fault && { ...episode.fault, detail: undefined },
    };
  });
}

/** The references of those whose answers the user may see. */
export async function ownedAmong(db: Db, user: UserRow, environments: ServedEnvironment[]): Promise<string[]> {
  const owned: string[] = [];
  for (const one of environments)
    if (await actsFor(db, user.name, await currentOwner(db, one))) owned.push(formatReference(one));
  return owned;
}

export async function readEpisodeSummaries(
  db: Db,
  user: UserRow,
  run: RunRow,
  query: EpisodeQuery,
): Promise<EpisodeSummary[]> {
  const { environments, filters } = await requireEnvironments(db, user, run, query);
  if (environments.length === 0) return [];
  const rows = await (await episodePage(db, run.id, filters))
    .select(RECORD_PLACE)
    .select(['episode_id', 'task_index', 'task_id', 'attempt', 'group_id', 'train_step', 'prompt_preview'])
    .select(['environment', 'status', 'reward', 'fault', 'undecided', 'unreadable', 'validation', 'cut_off'])
    .execute();
  const previews = new Map<number, string>();
  const withoutPreview = rows.filter(({ prompt_preview }) => prompt_preview === null);
  for await (const portion of withRecords(db, run.id, withoutPreview)) {
    // A slice of a string keeps the whole string in memory, and a copy does not.
    for (const { seq, record } of portion)
      previews.set(seq, structuredClone(promptPreviewOf(parseEpisode(record.toString()))));
  }
  return rows.map((row) => ({
    seq: row.seq,
    episode_id: row.episode_id,
    environment: row.environment ?? undefined,
    task_index: row.task_index,
    task_id: row.task_id,
    attempt: row.attempt ?? undefined,
    group: row.group_id ?? undefined,
    train_step: row.train_step ?? undefined,
    status: row.status,
    reward: row.reward,
    fault: row.fault ? { source: row.fault } : undefined,
    undecided: row.undecided === 1 || undefined,
    unreadable: row.unreadable === 1 || undefined,
    validation: row.validation === 1 || undefined,
    cut_off: row.cut_off === 1 || undefined,
    prompt_preview: row.prompt_preview ?? previews.get(row.seq) ?? '',
  }));
}

/** Rollouts show an environment's tasks, so they need access to it. Gives the environments that the query asks for. */
export async function requireEnvironments<Query extends Pick<EpisodeQuery, 'environment'>>(
  db: Db,
  user: UserRow,
  run: RunRow,
  query: Query,
): Promise<{ environments: ServedEnvironment[]; filters: Query }> {
  const spec = specOf(run);
  const served = servedEnvironments(spec);
  const named = query.environment === undefined ? undefined : await environmentKnownAs(db, query.environment, served);
  const environments = named ? [named] : served;
  for (const environment of environments) {
    if (run.submitter !== user.name && !(await maySeeVersion(db, user.name, { ...environment, kind: 'environment' }))) {
      const otherwise = environments.length > 1 ? ', or filter by another environment of the mix' : '';
      throw new TrainplaneError(
        'forbidden',
        `These episodes show tasks of ${await currentOwner(db, environment)}'s environment. Ask them to share it${otherwise}.`,
      );
    }
  }
  // Only a mix's rows name their environment.
  return {
    environments,
    filters: { ...query, environment: named && isMix(spec) ? formatReference(named) : undefined },
  };
}
