import type { SeriesSummary } from './api/browsing.ts';

/** In a mix, each reward series has a twin for each environment. */
export function rewardSeriesName(by: string, environment?: string): string {
  return environment === undefined ? by : `${by}:${environment}`;
}

export function parseRewardSeriesName(name: string): { by: string; environment?: string } {
  const [by = '', environment] = name.split(':');
  return { by, environment };
}

/**
 * By step where the trainer names its steps. By episode too, if that would leave any out. `parts` are the same series
 * for each environment of a mix.
 */
export function rewardsToShow(all: SeriesSummary[]): { whole: SeriesSummary; parts: SeriesSummary[] }[] {
  const rewards = all.filter(({ kind }) => kind === 'reward');
  const wholes = rewards.filter(({ name }) => !parseRewardSeriesName(name).environment);
  const byStep = wholes.filter(({ name }) => name !== 'episode');
  const labelled = byStep.reduce((sum, { count, gaps }) => sum + count + gaps, 0);
  const byEpisode = wholes.filter(({ name, count, gaps }) => name === 'episode' && count + gaps > labelled);
  return [...byStep, ...byEpisode].map((whole) => ({
    whole,
    parts: rewards.filter(({ name }) => name.startsWith(rewardSeriesName(whole.name, ''))),
  }));
}
