import type { EpisodeRecord } from '../../contract/episode.ts';
import { isJsonObject, parseJson } from '../../contract/json.ts';
import { finalReplyOf } from '../../contract/spooled-episode.ts';

/**
 * Parses a record without checking it. JavaScript writes a score such as 1e20 with all its digits, which `parseJson`
 * reads as a bigint, so scores are turned back into numbers.
 */
export function parseEpisode(record: string): EpisodeRecord {
  const episode = parseJson(record) as EpisodeRecord;
  episode.text = finalReplyOf(episode) as string;
  episode.reward = asNumber(episode.reward);
  if (isJsonObject(episode.components)) {
    const components = Object.entries(episode.components).map(([name, value]) => [name, asNumber(value)]);
    episode.components = Object.fromEntries(components);
  }
  return episode;
}

function asNumber<Score>(score: Score): Score | number {
  return typeof score === 'bigint' ? Number(score) : score;
}
