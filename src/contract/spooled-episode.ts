// An episode's final reply is nearly always the text of its last step too. Spools and the database hold it once, since
// writing it is the largest cost of a long reply. This is a stored format.
import type { EpisodeRecord } from './episode.ts';

export type SpooledEpisode = Omit<EpisodeRecord, 'text'> & { text?: string };

export function withReplyOnce(episode: EpisodeRecord): SpooledEpisode {
  return lastTextOf(episode) === episode.text ? { ...episode, text: undefined } : episode;
}

/** The record may be malformed, and then has no final reply. */
export function finalReplyOf(episode: SpooledEpisode): string | undefined {
  return episode.text ?? lastTextOf(episode);
}

function lastTextOf({ steps }: SpooledEpisode): string | undefined {
  const last = Array.isArray(steps) ? steps.at(-1) : undefined;
  return last?.type === 'text' ? last.text : undefined;
}
