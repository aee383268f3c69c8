import type { EpisodeRecord } from '../contract/episode.ts';
import type { EpisodeFault } from '../environments/fault.ts';
import type { Verdict } from '../environments/verifiers/kind.ts';

/** Every field is spelt out, so that a new ending replaces all of the one that a stored rollout had. */
export type Ending = Pick<
  EpisodeRecord,
  'status' | 'reward' | 'details' | 'fault' | 'verifier_revision' | 'undecided' | 'unreadable'
>;

export const ABANDONED: Ending = { status: 'abandoned', reward: null };

export function scored({ reward, details, revision, undecided, unreadable }: Verdict): Ending {
  return { status: 'scored', reward, details, fault: undefined, verifier_revision: revision, undecided, unreadable };
}

export function faulted({ record, isUnreadable }: EpisodeFault): Ending {
  return {
    status: 'faulted',
    reward: null,
    details: undefined,
    fault: record,
    verifier_revision: undefined,
    undecided: undefined,
    unreadable: isUnreadable || undefined,
  };
}
