import { type EpisodeRecord, episodeSchema } from '../../contract/episode.ts';
import { rowInserter } from '../db/insert-rows.ts';
import type { Db, RunRow } from '../db/tables.ts';
import { withoutNul } from '../db/text.ts';
import { recordRewards } from '../runs/series/record.ts';
import { lastSeq, readable } from './records.ts';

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
  'record',
]);

export async function storeEpisodes(tx: Db, run: RunRow, lines: string[]): Promise<void> {
  const { records, texts } = await readable(tx, run, lines, episodeSchema);
  const last = await lastSeq(tx, 'episodes', run);
  const numbered = records.map((episode, index): [number, EpisodeRecord] => [last + index + 1, episode]);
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
      texts[index] ?? '',
    ]),
  );
  await recordRewards(tx, run.id, numbered);
  await addToTotals(tx, run, records);
}

async function addToTotals(tx: Db, run: RunRow, episodes: EpisodeRecord[]): Promise<void> {
  const totals = { scored: run.scored, faulted: run.faulted, abandoned: run.abandoned, reward_sum: run.reward_sum };
  const faults = JSON.parse(run.faults);
  for (const { status, reward, fault } of episodes) {
    if (fault) faults[fault.source] = (faults[fault.source] ?? 0) + 1;
    totals[status] += 1;
    totals.reward_sum += reward ?? 0;
  }
  await tx
    .updateTable('runs')
    .set({ ...totals, faults: JSON.stringify(faults) })
    .where('id', '=', run.id)
    .execute();
}
