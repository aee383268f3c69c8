// An episode is a row, with what filters and reports need, and a record, which is the whole episode as JSON.

import { sql } from 'kysely';
import { PROMPT_PREVIEW_CHARACTERS } from '../../contract/api/runs.ts';
import type { EpisodeRecord, NumberedEpisode } from '../../contract/episode.ts';
import { isCutOff, tokensOf } from '../../contract/generation.ts';
import { KIB } from '../../contract/limits.ts';
import { publicTask } from '../../contract/task.ts';
import { insertRows } from '../db/insert-rows.ts';
import type { Db, EpisodeRow } from '../db/tables.ts';
import { appendRecords, goneWhileRead, recordReader } from './episode-blocks.ts';
import { collectGarbageWithin } from './garbage.ts';
import { inPortions } from './portions.ts';

/** A larger record has its preview in its row, so that a list need not read it. For a small one that would cost space. */
const PREVIEWED_BYTES = 32 * KIB;

/** The columns to select for `withRecords`. */
export const RECORD_PLACE = [
  'seq',
  'record_start',
  sql<number>`coalesce(record_bytes, octet_length(record))`.as('bytes'),
] as const;

export interface RecordPlace extends Pick<EpisodeRow, 'seq' | 'record_start'> {
  bytes: number;
}

export interface NewEpisode extends NumberedEpisode {
  /** The record as it was sent, with any fields that this build does not know. */
  record: Buffer;
}

export async function insertEpisodes(tx: Db, runId: string, episodes: NewEpisode[], isMix = false): Promise<void> {
  if (episodes.length === 0) return;
  let start = await appendRecords(
    tx,
    runId,
    episodes.map(({ record }) => record),
  );
  const rows: EpisodeRow[] = [];
  for (const episode of episodes) {
    rows.push(rowOf(runId, episode, start, isMix));
    start += episode.record.length;
  }
  await insertRows(tx, 'episodes', rows);
}

/** Gives the rows in their order, each with its record, a portion at a time. */
export async function* withRecords<Row extends RecordPlace>(
  db: Db,
  runId: string,
  rows: Row[],
): AsyncGenerator<(Row & { record: Buffer })[]> {
  const read = recordReader(db, runId);
  // A generator keeps every value that it has held, so this one holds only the list, which its reader may empty.
  const readPortion = async (portion: Row[]) => {
    const inRows = await recordsInRows(db, runId, portion);
    const whole: (Row & { record: Buffer })[] = [];
    for (const row of portion) {
      const { seq, record_start: start, bytes } = row;
      const record = start === null ? inRows.get(seq) : await read({ start, bytes });
      if (!record) throw goneWhileRead(runId);
      whole.push({ ...row, record });
    }
    collectGarbageWithin(portion[0]?.bytes ?? 0);
    return whole;
  };
  for await (const portion of inPortions(rows)) yield await readPortion(portion);
}

export function promptPreviewOf({ task_id: id, prompt = '' }: EpisodeRecord): string {
  // The cut may fall between the halves of a character.
  return publicTask({ id, prompt })
    .prompt.slice(0, PROMPT_PREVIEW_CHARACTERS)
    .replace(/\p{Surrogate}$/u, '');
}

/** Releases up to 0.2.0 kept each record in its row. */
async function recordsInRows(db: Db, runId: string, places: RecordPlace[]): Promise<Map<number, Buffer>> {
  const seqs = places.filter(({ record_start }) => record_start === null).map(({ seq }) => seq);
  if (seqs.length === 0) return new Map();
  const rows = await db
    .selectFrom('episodes')
    .select(['seq', 'record'])
    .where('run_id', '=', runId)
    .where('seq', 'in', seqs)
    .where('record_start', 'is', null)
    .execute();
  return new Map(rows.map(({ seq, record }) => [seq, Buffer.from(record)]));
}

function rowOf(runId: string, { seq, episode, record }: NewEpisode, start: number, isMix: boolean): EpisodeRow {
  const tokens = tokensOf(episode);
  const { task_group, components }: Partial<EpisodeRecord> = episode.attempt === undefined ? {} : episode;
  return {
    run_id: runId,
    seq,
    episode_id: episode.episode_id,
    status: episode.status,
    environment: isMix ? (episode.environment ?? null) : null,
    task_index: episode.task_index,
    task_id: episode.task_id,
    attempt: episode.attempt ?? null,
    group_id: episode.group ?? null,
    train_step: episode.train_step ?? null,
    reward: episode.reward,
    finished: episode.finished && !episode.truncated ? 1 : 0,
    fault: episode.fault?.source ?? null,
    verifier_revision: episode.verifier_revision ?? null,
    undecided: episode.undecided ? 1 : 0,
    unreadable: episode.unreadable ? 1 : 0,
    validation: episode.validation ? 1 : 0,
    cut_off: isCutOff(episode) ? 1 : 0,
    prompt_tokens: tokens.prompt,
    completion_tokens: tokens.completion,
    record: '',
    record_start: start,
    record_bytes: record.length,
    prompt_preview: record.length > PREVIEWED_BYTES ? promptPreviewOf(episode) : null,
    task_group: task_group ?? null,
    components: components ? JSON.stringify(components) : null,
  };
}
