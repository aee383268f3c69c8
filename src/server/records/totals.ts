// A run's running totals, kept in its row so that reading its status touches no episode.

import type { Run } from '../../contract/api/runs.ts';
import type { NumberedEpisode } from '../../contract/episode.ts';
import { isCutOff } from '../../contract/generation.ts';
import type { Db, RunRow } from '../db/tables.ts';
import { recordBreakdowns, recordRewards } from '../series/record.ts';
import { ComponentTotals, TOO_MANY_COMPONENTS } from './component-totals.ts';
import { finite } from './exact-sum.ts';
import { alertOnce } from './numbered-rows.ts';

const NO_EPISODES = {
  scored: 0,
  faulted: 0,
  abandoned: 0,
  undecided: 0,
  unreadable: 0,
  cut_off: 0,
  reward_sum: 0,
  validation_scored: 0,
  validation_sum: 0,
};

/** Of a whole run, or of one environment of a mix. */
export type Counts = Pick<RunRow, keyof typeof NO_EPISODES | 'faults' | 'component_totals'>;

export type Totals = Counts & Pick<RunRow, 'mix_totals'>;

interface Changes {
  added: NumberedEpisode[];
  removed?: NumberedEpisode[];
}

const NO_COUNTS: Counts = { ...NO_EPISODES, faults: '{}', component_totals: '[]' };

export const NO_TOTALS: Totals = { ...NO_COUNTS, mix_totals: '{}' };

/** Updates a run's totals and reward series for episodes that were just stored or deleted, and gives the new totals. */
export async function countEpisodes(
  tx: Db,
  runId: string,
  before: Totals,
  { added, removed = [], isMix = false }: Changes & { isMix?: boolean },
): Promise<Totals> {
  const { counts, components } = counted(before, { added, removed });
  const ofMix: Record<string, Counts> = JSON.parse(before.mix_totals);
  // Only evaluations and rescorings remove episodes, and neither is a mix.
  for (const ref of isMix ? new Set(added.flatMap(({ episode }) => episode.environment ?? [])) : []) {
    const own = added.filter(({ episode }) => episode.environment === ref);
    const ofOwn = counted({ ...NO_COUNTS, ...ofMix[ref] }, { added: own });
    ofMix[ref] = ofOwn.counts;
    await recordRewards(tx, runId, own, [], ref);
    await recordBreakdowns(tx, runId, { added: own }, ofOwn.components.names(), ref);
  }
  const totals = { ...counts, mix_totals: JSON.stringify(ofMix) };
  await tx.updateTable('runs').set(totals).where('id', '=', runId).execute();
  await recordRewards(tx, runId, added, removed);
  // One name may mean different things in two environments, so a mix has these only for each.
  if (!isMix) await recordBreakdowns(tx, runId, { added, removed }, components.names());
  if (components.hasLeftOut) await alertOnce(tx, runId, TOO_MANY_COMPONENTS);
  return totals;
}

/** The counts of one environment of a mix. */
export function countsIn({ mix_totals }: Totals, ref: string): Counts {
  return { ...NO_COUNTS, ...JSON.parse(mix_totals)[ref] };
}

export function episodesView(totals: Counts): Run['episodes'] {
  const { scored, faulted, abandoned, undecided, unreadable } = totals;
  // Release 0.2.0 stored a sum that overflowed as infinity.
  const meanOf = (sum: number, count: number) => (count > 0 ? finite(sum) / count : null);
  const { validation_scored: held, validation_sum } = totals;
  const mean_reward = meanOf(totals.reward_sum, scored - held);
  const validation = held > 0 ? { scored: held, mean_reward: meanOf(validation_sum, held) } : undefined;
  const components = new ComponentTotals(totals.component_totals).means();
  const cut_off = totals.cut_off || undefined;
  return { scored, faulted, abandoned, undecided, unreadable, cut_off, mean_reward, components, validation };
}

function counted(before: Counts, { added, removed = [] }: Changes): { counts: Counts; components: ComponentTotals } {
  const counts = { ...NO_EPISODES };
  for (const name of Object.keys(counts) as (keyof typeof counts)[]) counts[name] = before[name];
  const faults: Record<string, number> = JSON.parse(before.faults);
  const components = new ComponentTotals(before.component_totals);
  const count = ({ episode }: NumberedEpisode, sign: 1 | -1) => {
    counts[episode.status] += sign;
    const sum = episode.validation ? 'validation_sum' : 'reward_sum';
    counts[sum] = finite(counts[sum] + sign * (episode.reward ?? 0));
    if (episode.undecided) counts.undecided += sign;
    if (episode.unreadable) counts.unreadable += sign;
    if (isCutOff(episode)) counts.cut_off += sign;
    if (episode.fault) faults[episode.fault.source] = (faults[episode.fault.source] ?? 0) + sign;
    if (episode.status !== 'scored') return;
    if (episode.validation) counts.validation_scored += sign;
    // Validation adds to no mean, but its names get curves, and so count against the limit.
    components.count(episode.components ?? {}, episode.validation ? 0 : sign);
  };
  for (const episode of removed) count(episode, -1);
  for (const episode of added) count(episode, 1);
  return {
    counts: { ...counts, faults: JSON.stringify(faults), component_totals: JSON.stringify(components) },
    components,
  };
}
