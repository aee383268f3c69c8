import { readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { removeTree } from '../../files/trees.ts';
import { isBackingUp } from '../archives/backups-under-way.ts';
import { currentDirOf } from '../archives/prints.ts';
import type { Db, Tables } from '../db/tables.ts';
import type { Services } from '../services/services.ts';
import { runRanges } from './run-ranges.ts';

type Content = Tables['volume_contents'];

/** Covers clocks that disagree. */
const MARGIN_MS = 3_600_000;
const UNRECORDED_KEPT_MS = 86_400_000;

/**
 * Each push fingerprints the whole volume, text and all. This deletes the fingerprints of those earlier contents that
 * no run can have read, since no report will ask for them.
 */
export async function forgetUnreadContents({ db, home }: Services): Promise<void> {
  const contents = await db
    .selectFrom('volume_contents')
    .selectAll()
    .orderBy('owner')
    .orderBy('name')
    .orderBy('since')
    .execute();
  for (const [position, content] of contents.entries()) {
    const next = contents[position + 1];
    if (content.was_read || next?.owner !== content.owner || next.name !== content.name) continue;
    const until = Date.parse(next.since) + MARGIN_MS;
    if (until > Date.now()) continue;
    await setImmediate();
    if (await mayHaveBeenRead(db, content, new Date(until).toISOString())) {
      await db.updateTable('volume_contents').set({ was_read: 1 }).where('prints', '=', content.prints).execute();
      continue;
    }
    if (await isBackingUp(home.shared)) return;
    for (const dir of [currentDirOf(home, content.prints), join(home.prints, content.prints)]) await removeTree(dir);
    await db.deleteFrom('volume_contents').where('prints', '=', content.prints).execute();
  }
}

/** A push takes its fingerprints before it is recorded, and may not live to be. */
export async function forgetUnrecordedContents({ db, home }: Services): Promise<void> {
  const recorded = await db.selectFrom('volume_contents').select('prints').execute();
  const kept = new Set(recorded.map(({ prints }) => currentDirOf(home, prints)));
  for (const name of await readdir(home.prints).catch(() => [])) {
    const dir = join(home.prints, name);
    const stats = /^volume-.*\.2$/.test(name) && !kept.has(dir) && (await stat(dir).catch(() => undefined));
    if (stats && stats.mtimeMs < Date.now() - UNRECORDED_KEPT_MS && !(await isBackingUp(home.shared)))
      await removeTree(dir);
  }
}

/** Deleted runs count too, as they stay in lineages. So does a run that never started, which is judged as of its end. */
async function mayHaveBeenRead(db: Db, { owner, name, since }: Content, until: string): Promise<boolean> {
  const from = new Date(Date.parse(since) - MARGIN_MS).toISOString();
  const mentions = [`%{"owner":"${owner}","name":"${name}"}%`, `%"folder":"${owner}/${name}"%`];
  const readers = db
    .selectFrom('runs')
    .select('id')
    .where(({ or, eb }) => or([eb('ended_at', 'is', null), eb('ended_at', '>=', from)]))
    .where('created_at', '<=', until)
    .where(({ or, eb }) => or(mentions.map((mention) => eb('spec', 'like', mention))));
  for await (const range of runRanges(db)) if (await readers.where(range).executeTakeFirst()) return true;
  return false;
}
