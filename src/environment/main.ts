// A run's episode server: a process of its own, outside the trainer's confinement.

import { once } from 'node:events';
import type { EpisodeRecord, FaultRecord } from '../contract/episode.ts';
import { messageOf } from '../contract/errors.ts';
import { stringifyJson } from '../contract/json.ts';
import { MAX_RECORD_BYTES, SpoolWriter } from '../files/spool.ts';
import { FaultRate } from './episodes/fault-rate.ts';
import { loadEnvironment } from './load.ts';
import type { EpisodeServerNews, EpisodeServerOrder } from './messages.ts';
import { serveOpenEnv } from './openenv/server.ts';

const FAULTS_LOGGED = 5;

const tell = (news: EpisodeServerNews) => process.send?.(news, () => {});
const fail = (message: string) => process.send?.({ type: 'failed', message }, () => process.exit(1));

let faults = 0;
let shutDown = async (): Promise<void> => {};
const leave = () => void shutDown().finally(() => process.exit());
process.once('disconnect', leave).once('SIGTERM', leave);

const [{ site, secret, spoolFile, faults: policy }] = (await once(process, 'message')) as [EpisodeServerOrder];
try {
  const spool = new SpoolWriter(spoolFile);
  const faultRate = new FaultRate(policy, 'episodes');
  const environment = await loadEnvironment(site, {
    onNotice: (line) => tell({ type: 'notice', line }),
    onEpisode: (episode) => {
      try {
        spool.append(storable(episode));
      } catch (error) {
        fail(`The episode server cannot record episodes: ${messageOf(error)}`);
        throw error;
      }
      if (episode.fault && ++faults <= FAULTS_LOGGED) tell({ type: 'notice', line: faultNotice(episode.fault) });
      const ruling = episode.status !== 'abandoned' && faultRate.observe(episode.fault?.source, Date.now());
      if (ruling) tell({ type: 'fault-rate', ...ruling });
    },
  });
  const server = await serveOpenEnv(environment, { port: 0, secret });
  shutDown = () => server.close().then(environment.close);
  tell({ type: 'ready', origin: server.origin, url: server.url });
} catch (error) {
  fail(messageOf(error));
}

/** The trainer can read its log, so the plugin's own words stay out of it. */
function faultNotice({ source, message }: FaultRecord): string {
  return `fault: the ${source} failed (${message}), so an episode has no reward. See "tp job samples --status faulted".`;
}

function storable(episode: EpisodeRecord): string {
  const whole = stringifyJson(episode);
  if (Buffer.byteLength(whole) <= MAX_RECORD_BYTES) return whole;
  return stringifyJson({ ...episode, text: '', steps: [], state: undefined, details: undefined, truncated: true });
}
