// A run that does nothing itself, to which a test posts records as its runner would.
import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { StreamKind } from '../../../src/contract/api/ingest.ts';
import type { EpisodeRecord } from '../../../src/contract/episode.ts';
import { BUILTIN_REVISIONS } from '../../../src/contract/plugin-entry.ts';
import { type Deployment, FOREVER } from '../deployment/deployment.ts';

export type LiveRun = Awaited<ReturnType<typeof liveRun>>;

export async function startRun(site: Deployment, command: string): Promise<LiveRun> {
  return liveRun(site, await site.start(`${command} ${site.experiment(FOREVER)}`));
}

export async function liveRun(site: Deployment, id: string) {
  await site.untilLogged(id, 'ready');
  const runner = site.runner(JSON.parse(readFileSync(join(site.home.runs, id, 'order.json'), 'utf8')).token);
  const send = (kind: StreamKind, lines: string[]) =>
    runner.send(kind, { sender: randomUUID(), start: 0 }, Buffer.from(`${lines.join('\n')}\n`));
  return {
    id,
    send,
    sendEpisodes: (...episodes: Partial<EpisodeRecord>[]) => send('episodes', episodes.map(episodeLine)),
    status: () => site.api().run(id),
    stop: () =>
      site
        .api()
        .stop(id)
        .then(() => site.ended(id)),
  };
}

function episodeLine(fields: Partial<EpisodeRecord>): string {
  const now = new Date().toISOString();
  const episode: EpisodeRecord = {
    episode_id: randomUUID(),
    task_index: 0,
    task_id: 'task',
    status: 'scored',
    reward: 1,
    verifier_revision: BUILTIN_REVISIONS['builtin:number'],
    finished: true,
    text: '',
    steps: [],
    started_at: now,
    ended_at: now,
    ...fields,
  };
  return JSON.stringify(episode);
}

/** The fields of an episode that had this one reply. */
export function replying(text: string): Partial<EpisodeRecord> {
  return { text, steps: [{ type: 'text', text }] };
}

/** The fields of an episode that got this reward, or for null that faulted. */
export function endingIn(reward: number | null): Partial<EpisodeRecord> {
  return reward === null
    ? { status: 'faulted', reward, fault: { source: 'verifier', message: 'It fell.' } }
    : { reward };
}
