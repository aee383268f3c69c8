// A run that resumes another starts with copies of its episodes, and scores some of them again.
import type { EpisodeRecord } from '../../contract/episode.ts';
import { parseJson } from '../../contract/json.ts';
import { specOf } from '../db/specs.ts';
import type { Db, RunRow } from '../db/tables.ts';
import { withoutNul } from '../db/text.ts';

const AT_ONCE = 1000;

export type NumberedEpisode = [seq: number, episode: EpisodeRecord];

/**
 * Deletes the copies that these episodes supersede, and gives them by episode id. Otherwise an attempt would have two
 * rewards, or one unreadable reply would count twice. Any other fault stays, as the record of an outage.
 */
export async function takeSuperseded(
  tx: Db,
  run: RunRow,
  episodes: EpisodeRecord[],
): Promise<Map<string, NumberedEpisode>> {
  const superseded = new Map<string, NumberedEpisode>();
  const { evaluation, rescores, lineage } = specOf(run);
  if (lineage.resumed_from.length === 0 || !(evaluation || rescores)) return superseded;
  for (let start = 0; start < episodes.length; start += AT_ONCE) {
    const ids = episodes.slice(start, start + AT_ONCE).map(({ episode_id }) => withoutNul(episode_id));
    const rows = await tx
      .deleteFrom('episodes')
      .where('run_id', '=', run.id)
      .where('episode_id', 'in', ids)
      .where((row) => row.or([row('status', '=', 'scored'), row('unreadable', '=', 1)]))
      .returning(['seq', 'record'])
      .execute();
    for (const { seq, record } of rows) {
      const episode = parseJson(record) as EpisodeRecord;
      superseded.set(episode.episode_id, [seq, episode]);
    }
  }
  return superseded;
}
