import { keepPreviousData, queryOptions } from '@tanstack/react-query';
import type { SeriesId } from '../../src/contract/api/browsing.ts';
import type { Run } from '../../src/contract/api/runs.ts';
import { parseRewardSeriesName, rewardSeriesTitle } from '../../src/contract/reward-series.ts';
import { isFinal } from '../../src/contract/run-state.ts';
import { api, LIVE_MS } from '../api.ts';
import type { Axis } from './controls.tsx';

const HARDWARE = 'hardware:';
const REWARD_TITLES: Record<string, string> = {
  step: 'Reward',
  validation: 'Validation reward',
  episode: 'Reward by episode',
};

/** The state is in the key, so what arrived just before the run ended is read too. */
export function seriesOf({ run_id, state }: Run) {
  return queryOptions({
    queryKey: ['series', run_id, state],
    queryFn: () => api.series(run_id, { breakdowns: true }),
    placeholderData: keepPreviousData,
    refetchInterval: !isFinal(state) && LIVE_MS,
  });
}

export function isHardware({ name }: SeriesId): boolean {
  return name.startsWith(HARDWARE);
}

export function titleOf({ kind, name }: SeriesId): string {
  if (kind === 'reward') {
    const { by, environment } = parseRewardSeriesName(name);
    return `${REWARD_TITLES[by] ?? by}${environment ? ` in ${environment}` : ''}`;
  }
  if (kind !== 'metric') return rewardSeriesTitle({ kind, name }).replace(/^./, (first) => first.toUpperCase());
  if (!name.startsWith(HARDWARE)) return name;
  return name
    .slice(HARDWARE.length)
    .replace(/^gpu(\d+)\//, 'GPU $1 ')
    .replace(/^cpu/, 'CPU')
    .replace(/^memory/, 'Memory')
    .replace(/_percent$/, ' (%)')
    .replace(/_mib$/, ' (MiB)');
}

export function axisOf(series: SeriesId): Axis {
  if (isHardware(series)) return 'second';
  return series.kind !== 'metric' && parseRewardSeriesName(series.name).by === 'episode' ? 'episode' : 'step';
}
