// A run's episode server: a process of its own, outside the trainer's confinement.

import type { FaultRecord } from '../contract/episode.ts';
import { messageOf } from '../contract/errors.ts';
import { FlatReward } from '../diagnosis/flat-reward.ts';
import { UnreadReplies } from '../diagnosis/unread-replies.ts';
import { Allowance } from '../episodes/allowance.ts';
import { AttemptNotes } from '../episodes/attempt-notes.ts';
import { FaultRate } from '../episodes/fault-rate.ts';
import type { Intake } from '../episodes/intake.ts';
import { storable } from '../episodes/storable.ts';
import { catchUp } from '../episodes/stored-rollouts.ts';
import { serveOpenEnv } from '../episodes/wire/openenv/server.ts';
import { SpoolWriter } from '../files/spool.ts';
import { keepHeapSmall } from './heap.ts';
import { fallbackNotice, loadEnvironment } from './load.ts';
import type { EpisodeServerCommand, EpisodeServerConfig, EpisodeServerEvent } from './messages.ts';

const FAULTS_LOGGED = 5;

const tell = (event: EpisodeServerEvent) => process.send?.(event, () => {});
const fail = (message: string) => process.send?.({ type: 'failed', message }, () => process.exit(1));

let faults = 0;
let hasRecordedAll = true;
let intake: Intake | undefined;
let flatReward: FlatReward | undefined;
let onStopping = (): void => {};
let stopServing = async (): Promise<void> => {};
let stopPlugins = async (): Promise<void> => {};
const leave = () =>
  void stopServing()
    .then(stopPlugins)
    .finally(() => process.exit());
process.once('disconnect', leave).once('SIGTERM', leave);

const finish = () =>
  void stopServing()
    .then(() => flatReward?.atEnd())
    .finally(leave);
// One listener for all, since a second message may come in the same read as the first.
process.on('message', (message: EpisodeServerConfig | EpisodeServerCommand) => {
  if (message === 'close') finish();
  else if (message === 'stopping') onStopping();
  else if (typeof message === 'string') intake?.hold(message === 'hold');
  else serve(message).catch((error) => fail(messageOf(error)));
});

async function serve(config: EpisodeServerConfig): Promise<void> {
  const { site, host, secret, spoolFile, faults: policy, episodeLimit, stored } = config;
  const spool = new SpoolWriter(spoolFile);
  const notes = new AttemptNotes(spoolFile);
  const unreadReplies = new UnreadReplies((alert) => tell({ type: 'alert', alert }));
  const environment = await loadEnvironment(site, {
    onNotice: (line) => tell({ type: 'notice', line }),
    onAlert: (alert) => tell({ type: 'alert', alert }),
    onAttemptStep: (episode) => orFail(() => notes.note(episode)),
    onEpisode: (episode, startedAt = Date.parse(episode.started_at)) => {
      orFail(() => spool.append(storable(episode)));
      if (episode.fault && ++faults <= FAULTS_LOGGED) tell({ type: 'notice', line: faultNotice(episode.fault) });
      const fault = episode.fault && { source: episode.fault.source, startedAt };
      const ruling = episode.status !== 'abandoned' && faultRate.observe(fault);
      if (ruling) tell({ type: 'fault-rate', ...ruling });
      unreadReplies.observe(episode);
      flatReward?.observe(episode);
    },
  });
  const faultRate: FaultRate = new FaultRate(policy, 'episodes', environment.activity);
  if (episodeLimit) environment.allowance = new Allowance(episodeLimit, stopAtLimit);
  const server = await serveOpenEnv(environment, { host, port: 0, secret });
  stopServing = async () => {
    await server.close();
    if (hasRecordedAll) notes.discard();
  };
  stopPlugins = environment.close;
  intake = environment.intake;
  tell({ type: 'ready', origin: server.origin, url: server.url, notice: fallbackNotice(site) });
  if (stored) tell({ type: 'notice', line: storedNotice(await catchUp(environment, stored)) });
  flatReward = new FlatReward(environment, (alert) => tell({ type: 'alert', alert }));
  tell({ type: 'caught-up' });
  keepHeapSmall();
}

function stopAtLimit(reason: string): Promise<void> {
  return new Promise((resolve) => {
    onStopping = resolve;
    tell({ type: 'episode-limit', reason });
  });
}

function orFail(record: () => void): void {
  try {
    record();
  } catch (error) {
    hasRecordedAll = false;
    fail(`The episode server cannot record episodes: ${messageOf(error)}`);
    throw error;
  }
}

/** The trainer can read its log, so the plugin's own words stay out of it. */
function faultNotice({ source, message }: FaultRecord): string {
  return `fault: the ${source} failed (${message}), so an episode has no reward. See "tp job samples --status faulted".`;
}

function storedNotice({ verified, strangers }: { verified: number; strangers: number }): string {
  if (strangers > 0 && verified === 0)
    throw new Error('This version has none of the tasks that those rollouts answer.');
  const left = strangers > 0 ? ` ${strangers} more are left out, as this version lacks their task.` : '';
  return `rollouts: ${verified} stored ones went to the verifier.${left}`;
}
