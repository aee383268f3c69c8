import type { Run } from '../../src/contract/api/runs.ts';

/** In a query's key, it has that query read again exactly when the run has more episodes. */
export function endedEpisodes({ episodes: { scored, faulted, abandoned } }: Run): number {
  return scored + faulted + abandoned;
}
