import type { SeriesId, SeriesSummary } from './api/browsing.ts';

/** In a mix, each reward series has a twin for each environment. `label` is the name of a component or of a group. */
export function rewardSeriesName(by: string, environment?: string, label?: string): string {
  if (label !== undefined) return `${by}:${environment ?? ''}:${label}`;
  return environment === undefined ? by : `${by}:${environment}`;
}

export function parseRewardSeriesName(name: string): { by: string; environment?: string; label?: string } {
  const [by = '', environment, ...label] = name.split(':');
  return { by, environment: environment || undefined, label: label.length > 0 ? label.join(':') : undefined };
}

/** Such as "validation reward" or "component format in alice/sums@v1". */
export function rewardSeriesTitle({ kind, name }: SeriesId): string {
  const { by, environment, label } = parseRewardSeriesName(name);
  const subject = { metric: name, reward: kind, component: `component ${label}`, group: `reward for ${label}` }[kind];
  return `${by === 'validation' ? 'validation ' : ''}${subject}${environment ? ` in ${environment}` : ''}`;
}

/** The components and then the groups, each with its validation beside it. The databases do not sort text alike. */
export function breakdownsToShow(all: SeriesSummary[]): SeriesSummary[] {
  const keyOf = ({ kind, name }: SeriesId) => {
    const { by, environment = '', label } = parseRewardSeriesName(name);
    return [kind, environment, label, by].join('\0');
  };
  return all
    .filter(({ kind }) => kind === 'component' || kind === 'group')
    .sort((a, b) => (keyOf(a) < keyOf(b) ? -1 : 1));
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
