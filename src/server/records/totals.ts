import type { EpisodeRecord } from '../../contract/episode.ts';
import type { Db, RunRow } from '../db/tables.ts';

const NO_EPISODES = { scored: 0, faulted: 0, abandoned: 0, undecided: 0, unreadable: 0, reward_sum: 0 };

export type Totals = Pick<RunRow, keyof typeof NO_EPISODES | 'faults'>;

export const NO_TOTALS: Totals = { ...NO_EPISODES, faults: '{}' };

/** A run's totals, with some episodes added and others taken out. */
export function totalsWith(before: Totals, added: EpisodeRecord[], removed: EpisodeRecord[] = []): Totals {
  const { scored, faulted, abandoned, undecided, unreadable, reward_sum } = before;
  const totals = { scored, faulted, abandoned, undecided, unreadable, reward_sum };
  const faults: Record<string, number> = JSON.parse(before.faults);
  const count = (episode: EpisodeRecord, sign: 1 | -1) => {
    totals[episode.status] += sign;
    totals.reward_sum += sign * (episode.reward ?? 0);
    if (episode.undecided) totals.undecided += sign;
    if (episode.unreadable) totals.unreadable += sign;
    if (episode.fault) faults[episode.fault.source] = (faults[episode.fault.source] ?? 0) + sign;
  };
  for (const episode of removed) count(episode, -1);
  for (const episode of added) count(episode, 1);
  return { ...totals, faults: JSON.stringify(faults) };
}

export async function saveTotals(tx: Db, runId: string, totals: Totals): Promise<void> {
  await tx.updateTable('runs').set(totals).where('id', '=', runId).execute();
}
