import type { EpisodeRecord } from '../contract/episode.ts';
import type { EpisodeFault } from '../environments/fault.ts';
import type { Score } from '../environments/score.ts';

/** Every field is spelt out, so that a new ending replaces all of the one that a stored rollout had. */
export type Ending = Pick<
  EpisodeRecord,
  'status' | 'reward' | 'components' | 'details' | 'fault' | 'verifier_revision' | 'undecided' | 'unreadable'
>;

export const ABANDONED: Ending = { status: 'abandoned', reward: null };

export function scored({ reward, components, details, revision, undecided, unreadable }: Score): Ending {
  return {
    status: 'scored',
    reward,
    components,
    details,
    fault: undefined,
    verifier_revision: revision,
    undecided,
    unreadable,
  };
}

export function faulted({ record, isUnreadable }: EpisodeFault): Ending {
  return {
    status: 'faulted',
    reward: null,
    components: undefined,
    details: undefined,
    fault: record,
    verifier_revision: undefined,
    undecided: undefined,
    unreadable: isUnreadable || undefined,
  };
}
