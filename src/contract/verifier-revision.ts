import type { EpisodeRecord } from './episode.ts';
import { BUILTIN_REVISIONS, isBuiltin } from './plugin-entry.ts';
import type { Serving } from './serving.ts';

/** An episode that a built-in verifier scored, and that names no revision, was scored by this one. */
export const FIRST_REVISION = 1;

type Scoring = Pick<EpisodeRecord, 'status'> & { verifier_revision?: number | null };

/** The revision that this build scores with. Null unless the verifier is built in. */
export function currentRevisionOf({ verifier }: Serving): number | null {
  return verifier.kind === 'plugin' && isBuiltin(verifier.entry) ? BUILTIN_REVISIONS[verifier.entry] : null;
}

/** Whether the episode has a reward from a revision before this one. */
export function isOutdated({ status, verifier_revision: own }: Scoring, revision: number | null): boolean {
  return status === 'scored' && revision !== null && (own ?? FIRST_REVISION) < revision;
}
