import type { ReactNode } from 'react';
import type { EpisodeSummary, EpisodeSummaryQuery, StoredEpisode } from '../../src/contract/api/runs.ts';
import { api } from '../api.ts';
import { count } from '../ui/format.ts';

/** A browser cannot lay out much more text side by side. */
const MOST_BYTES = 8 * 2 ** 20;

/** The summaries of all that match, and as many of the first ones, whole, as a page can show. */
export async function readSides(
  runId: string,
  filter: Partial<EpisodeSummaryQuery>,
): Promise<{ summaries: EpisodeSummary[]; episodes: StoredEpisode[] }> {
  const summaries = await api.episodeSummaries(runId, filter);
  // The limit keeps out those that were stored between the two requests.
  const episodes = await api.episodes(runId, { ...filter, limit: summaries.length || 1, max_bytes: MOST_BYTES });
  return { summaries, episodes };
}

export function LeftOut({ rollouts }: { rollouts: number }): ReactNode {
  if (rollouts <= 0) return null;
  return (
    <p className="muted small">
      These are too large to show together, which leaves out {count(rollouts, 'rollout')}. Open each from its run's list
      of rollouts.
    </p>
  );
}
