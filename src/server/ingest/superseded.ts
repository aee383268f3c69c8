// A run that resumes another starts with copies of its episodes, and scores some of them again.
import type { NumberedEpisode } from '../../contract/episode.ts';
import { parseEpisode } from '../../contract/spooled-episode.ts';
import { specOf } from '../db/specs.ts';
import type { Db, RunRow } from '../db/tables.ts';
import { RECORD_PLACE, withRecords } from '../records/episode-rows.ts';

const AT_ONCE = 1000;

/**
 * Deletes the copies that these episodes supersede, and gives them. Otherwise an attempt would have two
 * rewards, or one unreadable reply would count twice. Any other fault stays, as the record of an outage.
 */
export async function takeSuperseded(tx: Db, run: RunRow, episodeIds: string[]): Promise<NumberedEpisode[]> {
  const superseded: NumberedEpisode[] = [];
  const { evaluation, rescores, lineage } = specOf(run);
  if (lineage.resumed_from.length === 0 || !(evaluation || rescores)) return superseded;
  for (let start = 0; start < episodeIds.length; start += AT_ONCE) {
    const places = await tx
      .selectFrom('episodes')
      .select(RECORD_PLACE)
      .where('run_id', '=', run.id)
      .where('episode_id', 'in', episodeIds.slice(start, start + AT_ONCE))
      .where((row) => row.or([row('status', '=', 'scored'), row('unreadable', '=', 1)]))
      .execute();
    for await (const portion of withRecords(tx, run.id, places)) {
      for (const { seq, record } of portion) superseded.push({ seq, episode: parseEpisode(record.toString()) });
      const seqs = portion.map(({ seq }) => seq);
      await tx.deleteFrom('episodes').where('run_id', '=', run.id).where('seq', 'in', seqs).execute();
    }
  }
  return superseded;
}
