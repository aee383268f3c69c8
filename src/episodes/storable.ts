import type { EpisodeRecord } from '../contract/episode.ts';
import { stringifyJson } from '../contract/json.ts';
import { MAX_RECORD_BYTES } from '../contract/limits.ts';
import { stringifyEpisode } from '../contract/spooled-episode.ts';

/** A UTF-16 unit takes at most three bytes. */
const SURELY_SMALL = MAX_RECORD_BYTES / 3;

/** The episode's line in a spool. Of one that is too large, only the outcome is kept. */
export function storable(episode: EpisodeRecord): string {
  const whole = stringifyEpisode(episode);
  if (whole.length <= SURELY_SMALL || Buffer.byteLength(whole) <= MAX_RECORD_BYTES) return whole;
  // Only datasets need these, so they must not cost the episode its rollout.
  if (episode.displays || episode.reasoning)
    return storable({ ...episode, displays: undefined, reasoning: undefined, abridged: true });
  return stringifyJson({
    ...episode,
    prompt: undefined,
    opening: undefined,
    tools: undefined,
    abridged: undefined,
    text: '',
    steps: [],
    state: undefined,
    details: undefined,
    workspace: undefined,
    truncated: true,
  });
}
