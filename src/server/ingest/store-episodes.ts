import { episodeSchema } from '../../contract/episode.ts';
import { rowInserter } from '../db/insert-rows.ts';
import type { Db, RunRow } from '../db/tables.ts';
import { withoutNul } from '../db/text.ts';
import { recordRewards } from '../records/series/record.ts';
import { saveTotals, totalsWith } from '../records/totals.ts';
import { lastSeq, readable } from './records.ts';
import { type NumberedEpisode, takeSuperseded } from './superseded.ts';

const insertEpisodes = rowInserter('episodes', [
  'run_id',
  'seq',
  'episode_id',
  'status',
  'task_index',
  'task_id',
  'attempt',
  'group_id',
  'train_step',
  'reward',
  'finished',
  'fault',
  'verifier_revision',
  'undecided',
  'unreadable',
  'record',
]);

export async function storeEpisodes(tx: Db, run: RunRow, lines: string[]): Promise<void> {
  const { records, texts } = await readable(tx, run, lines, episodeSchema);
  let last = await lastSeq(tx, 'episodes', run);
  const superseded = await takeSuperseded(tx, run, records);
  const removed = [...superseded.values()];
  const numbered = records.map((episode): NumberedEpisode => {
    // An episode that was scored again keeps its number.
    const [seq = ++last] = superseded.get(episode.episode_id) ?? [];
    superseded.delete(episode.episode_id);
    return [seq, episode];
  });
  await insertEpisodes(
    tx,
    numbered.map(([seq, episode], index) => [
      run.id,
      seq,
      withoutNul(episode.episode_id),
      episode.status,
      episode.task_index,
      withoutNul(episode.task_id),
      episode.attempt ?? null,
      episode.group ?? null,
      episode.train_step ?? null,
      episode.reward,
      episode.finished && !episode.truncated ? 1 : 0,
      episode.fault?.source ?? null,
      episode.verifier_revision ?? null,
      episode.undecided ? 1 : 0,
      episode.unreadable ? 1 : 0,
      texts[index] ?? '',
    ]),
  );
  await recordRewards(tx, run.id, numbered, removed);
  const uncounted = removed.map(([, episode]) => episode);
  await saveTotals(tx, run.id, totalsWith(run, records, uncounted));
}
