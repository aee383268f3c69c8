// An episode as spools and the database hold it. This is a stored format.
import type { EpisodeRecord } from './episode.ts';
import { isJsonObject, parseJson, stringifyJson } from './json.ts';

/** The final reply is left out where it is the last step's text too, since writing it is a long reply's largest cost. */
export function stringifyEpisode(episode: EpisodeRecord): string {
  return stringifyJson(lastTextOf(episode) === episode.text ? { ...episode, text: undefined } : episode);
}

/**
 * Parses a record without checking it. JavaScript writes a score such as 1e20 with all its digits, which `parseJson`
 * reads as a bigint, so scores are turned back into numbers.
 */
export function parseEpisode(record: string): EpisodeRecord {
  const episode = parseJson(record) as EpisodeRecord;
  episode.text ??= lastTextOf(episode) as string;
  episode.reward = asNumber(episode.reward);
  if (isJsonObject(episode.components)) {
    const components = Object.entries(episode.components).map(([name, value]) => [name, asNumber(value)]);
    episode.components = Object.fromEntries(components);
  }
  return episode;
}

function lastTextOf({ steps }: EpisodeRecord): string | undefined {
  const last = Array.isArray(steps) ? steps.at(-1) : undefined;
  return last?.type === 'text' ? last.text : undefined;
}

function asNumber<Score>(score: Score): Score | number {
  return typeof score === 'bigint' ? Number(score) : score;
}
