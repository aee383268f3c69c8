import type { EpisodeRecord } from './episode.ts';

/** An episode that a built-in verifier scored, and that names no revision, was scored by this one. */
export const FIRST_REVISION = 1;

type Scoring = Pick<EpisodeRecord, 'status'> & { verifier_revision?: number | null };

/** Whether the episode has a reward from a revision before this one. */
export function isOutdated({ status, verifier_revision: own }: Scoring, revision: number | null): boolean {
  return status === 'scored' && revision !== null && (own ?? FIRST_REVISION) < revision;
}
