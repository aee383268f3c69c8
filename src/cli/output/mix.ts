// A server of release 0.2.0 sends no `environments`.
import type { Run, RunDetail } from '../../contract/api/runs.ts';
import { shareText } from '../../contract/mix.ts';
import { flatShareText } from './generation.ts';
import { round, table } from './layout.ts';

export function isMixed({ environments = [] }: Run): boolean {
  return environments.length > 1;
}

export function environmentsText(run: Run): string | undefined {
  if (!isMixed(run)) return run.environment?.ref;
  return run.environments.map(({ ref, weight }) => `${ref} (${shareText(weight, run.environments)})`).join(', ');
}

/** A row for each environment. It is empty unless the run is a mix. */
export function mixTable(run: RunDetail): string {
  const rows = (isMixed(run) ? run.environments : []).map(({ ref, weight, episodes, groups, generation }) => ({
    environment: ref,
    weight,
    scored: episodes.scored,
    faulted: episodes.faulted,
    abandoned: episodes.abandoned,
    reward: episodes.mean_reward === null ? null : round(episodes.mean_reward),
    'groups without variance': groups && `${groups.without_variance} of ${groups.count}`,
    'spent on such groups': generation && flatShareText(generation),
  }));
  return table(rows, '');
}
