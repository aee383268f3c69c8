// A run's episode server: a process of its own, outside the trainer's confinement.

import { messageOf } from '../contract/errors.ts';
import { Allowance } from '../episodes/allowance.ts';
import { AttemptNotes } from '../episodes/attempt-notes.ts';
import { Intake } from '../episodes/intake.ts';
import { Mix } from '../episodes/mix.ts';
import { storable } from '../episodes/storable.ts';
import { catchUp } from '../episodes/stored-rollouts.ts';
import { serveOpenEnv } from '../episodes/wire/openenv/server.ts';
import { SpoolWriter } from '../files/spool.ts';
import { keepHeapSmall } from './heap.ts';
import { type EnvironmentSite, fallbackNotice, type LoadedEnvironment, loadEnvironment } from './load.ts';
import type { EpisodeServerCommand, EpisodeServerConfig, EpisodeServerEvent } from './messages.ts';
import { Watch } from './watch.ts';

const tell = (event: EpisodeServerEvent) => process.send?.(event, () => {});
const fail = (message: string) => process.send?.({ type: 'failed', message }, () => process.exit(1));

const intake = new Intake();
const loaded: { environment: LoadedEnvironment; watch: Watch }[] = [];
let hasRecordedAll = true;
let onStopping = (): void => {};
let stopServing = async (): Promise<void> => {};
const stopPlugins = () => Promise.all(loaded.map(({ environment }) => environment.close()));
const leave = () =>
  void stopServing()
    .then(stopPlugins)
    .finally(() => process.exit());
process.once('disconnect', leave).once('SIGTERM', leave);

const finish = () =>
  void stopServing()
    .then(() => Promise.all(loaded.map(({ watch }) => watch.atEnd())))
    .finally(leave);
// One listener for all, since a second message may come in the same read as the first.
process.on('message', (message: EpisodeServerConfig | EpisodeServerCommand) => {
  if (message === 'close') finish();
  else if (message === 'stopping') onStopping();
  else if (typeof message === 'string') intake.hold(message === 'hold');
  else serve(message).catch((error) => fail(messageOf(error)));
});

async function serve(config: EpisodeServerConfig): Promise<void> {
  const { sites, host, secret, spoolFile, faults: policy, episodeLimit, stored } = config;
  const spool = new SpoolWriter(spoolFile);
  const notes = new AttemptNotes(spoolFile);
  const allowance = episodeLimit ? new Allowance(episodeLimit, stopAtLimit) : undefined;
  const load = async (site: EnvironmentSite) => {
    const watch = new Watch(tell, sites.length > 1 ? site.ref : undefined);
    const environment = await loadEnvironment(site, {
      onNotice: (line) => watch.notice(line),
      onAlert: (alert) => watch.alert(alert),
      onLastingAlert: (alert) => watch.lasting(alert),
      onAttemptStep: (episode) => orFail(() => notes.note(episode)),
      onEpisode: (episode, startedAt = Date.parse(episode.started_at)) => {
        orFail(() => spool.append(storable(episode)));
        watch.observe(episode, startedAt);
      },
    }).catch((error) => Promise.reject(new Error(watch.labelled(messageOf(error)))));
    Object.assign(environment, { intake, allowance });
    watch.watchFaults(environment, policy);
    loaded.push({ environment, watch });
    return environment;
  };
  const mix = new Mix(await Promise.all(sites.map(load)));
  const server = await serveOpenEnv(mix, { host, port: 0, secret });
  stopServing = async () => {
    await server.close();
    if (hasRecordedAll) notes.discard();
  };
  const notice = sites.map(fallbackNotice).find(Boolean);
  const images = loaded.flatMap(({ environment }) => environment.driver.images ?? []);
  tell({ type: 'ready', origin: server.origin, url: server.url, members: mix.describe(), images, notice });
  // Only evaluations and rescorings have stored rollouts, and they have one environment.
  if (stored) tell({ type: 'notice', line: storedNotice(await catchUp(mix.members[0].environment, stored)) });
  for (const { environment, watch } of loaded) watch.watchRewards(environment, config.runId);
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

function storedNotice({ verified, strangers }: { verified: number; strangers: number }): string {
  if (strangers > 0 && verified === 0)
    throw new Error('This version has none of the tasks that those rollouts answer.');
  const left = strangers > 0 ? ` ${strangers} more are left out, as this version lacks their task.` : '';
  return `rollouts: ${verified} stored ones went to the verifier.${left}`;
}
