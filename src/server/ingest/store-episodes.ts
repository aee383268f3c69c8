import type { NumberedEpisode } from '../../contract/episode.ts';
import { type EpisodeRecord, episodeSchema } from '../../contract/episode.ts';
import { insertRows } from '../db/insert-rows.ts';
import type { Db, EpisodeRow, RunRow } from '../db/tables.ts';
import { parseEpisode } from '../records/episodes.ts';
import { lastSeq } from '../records/numbered-rows.ts';
import { countEpisodes } from '../records/totals.ts';
import { readRecords } from './read-records.ts';
import { takeSuperseded } from './superseded.ts';

interface Received extends NumberedEpisode {
  /** The record as it was sent, with any fields that this build does not know. */
  line: string;
}

export async function storeEpisodes(tx: Db, run: RunRow, lines: string[]): Promise<void> {
  const records = await readRecords(tx, run, lines, (line) => ({ line, episode: checkedEpisode(line) }));
  let last = await lastSeq(tx, 'episodes', run.id);
  const removed = await takeSuperseded(
    tx,
    run,
    records.map(({ episode }) => episode.episode_id),
  );
  const freed = new Map(removed.map(({ seq, episode }) => [episode.episode_id, seq]));
  const added = records.map(({ line, episode }): Received => {
    // An episode that was scored again keeps its number.
    const seq = freed.get(episode.episode_id) ?? ++last;
    freed.delete(episode.episode_id);
    return { seq, episode, line };
  });
  await insertRows(
    tx,
    'episodes',
    added.map((received) => rowOf(run, received)),
  );
  await countEpisodes(tx, run.id, run, { added, removed });
}

function checkedEpisode(line: string): EpisodeRecord {
  return episodeSchema.parse(parseEpisode(line));
}

function rowOf(run: RunRow, { seq, episode, line }: Received): EpisodeRow {
  return {
    run_id: run.id,
    seq,
    episode_id: episode.episode_id,
    status: episode.status,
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
    record: line,
  };
}
