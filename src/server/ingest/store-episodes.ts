import { type EpisodeRecord, episodeSchema } from '../../contract/episode.ts';
import { isMix } from '../../contract/mix.ts';
import { parseEpisode } from '../../contract/spooled-episode.ts';
import { specOf } from '../db/specs.ts';
import type { Db, RunRow } from '../db/tables.ts';
import { insertEpisodes, type NewEpisode } from '../records/episode-rows.ts';
import { countGeneration } from '../records/generation-totals.ts';
import { lastSeq } from '../records/numbered-rows.ts';
import { countEpisodes } from '../records/totals.ts';
import { readRecords } from './read-records.ts';
import { takeSuperseded } from './superseded.ts';

export async function storeEpisodes(tx: Db, run: RunRow, lines: string[]): Promise<void> {
  const records = await readRecords(tx, run, lines, (line) => ({ line, episode: checkedEpisode(line) }));
  let last = await lastSeq(tx, 'episodes', run.id);
  const removed = await takeSuperseded(
    tx,
    run,
    records.map(({ episode }) => episode.episode_id),
  );
  const freed = new Map(removed.map(({ seq, episode }) => [episode.episode_id, seq]));
  const added = records.map(({ line, episode }): NewEpisode => {
    // An episode that was scored again keeps its number.
    const seq = freed.get(episode.episode_id) ?? ++last;
    freed.delete(episode.episode_id);
    return { seq, episode, record: Buffer.from(line) };
  });
  const spec = specOf(run);
  const isMixed = isMix(spec);
  await insertEpisodes(tx, run.id, added, isMixed);
  await countEpisodes(tx, run.id, run, { added, removed, isMix: isMixed });
  await countGeneration(
    tx,
    spec,
    added.map(({ episode }) => episode),
  );
}

function checkedEpisode(line: string): EpisodeRecord {
  return episodeSchema.parse(parseEpisode(line));
}
