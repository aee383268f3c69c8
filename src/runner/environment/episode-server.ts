import { type ChildProcess, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { TrainplaneError } from '../../contract/errors.ts';
import type { JobSpec } from '../../contract/job-spec.ts';
import { isMix } from '../../contract/mix.ts';
import { describeEnvironment, servedEnvironments } from '../../contract/run-environment.ts';
import type { ImageRecord } from '../../contract/workspace.ts';
import type { EpisodeServerConfig, EpisodeServerEvent } from '../../episode-server/messages.ts';
import { withCodeCache } from '../../installation/installation.ts';
import { TAG_VARIABLE } from '../../isolation/members.ts';
import type { RunnerContext } from '../context/context.ts';
import { fetchStoredRollouts } from '../context/fetch.ts';
import type { TrainerSink } from '../spools/sink.ts';
import { announceEnvironment, announceMix } from './announce.ts';
import { watchBacklog } from './backlog.ts';
import { type Access, fetchSite } from './site.ts';

/** Enough to probe the verifier of a run whose reward was flat. */
const DIAGNOSIS_TIMEOUT_MS = 60_000;
const SHUTDOWN_TIMEOUT_MS = 10_000;
const LAST_MESSAGE_MS = 100;

type Ready = Extract<EpisodeServerEvent, { type: 'ready' }>;

/** The runner's end of the episode server's process. */
export class EpisodeServer {
  /** Resolves, with the reason, when the process is gone. */
  readonly gone: Promise<string>;
  /** Those of the workspaces, once it serves. */
  images: ImageRecord[] = [];
  readonly #context: RunnerContext;
  readonly #process: ChildProcess;
  readonly #sink: TrainerSink;
  readonly #caughtUp: Promise<unknown>;
  #isReady = false;

  /** Starts the process at once, so that it loads while the bundle is fetched. */
  constructor(context: RunnerContext, sink: TrainerSink) {
    this.#context = context;
    this.#sink = sink;
    this.#process = spawn(process.execPath, withCodeCache('episode-server', context.config.codeCache), {
      stdio: ['ignore', 'inherit', 'inherit', 'ipc'],
      // Should this runner die, the next must be able to end it before reading its spool.
      env: { ...process.env, [TAG_VARIABLE]: `${context.config.runId}:episodes` },
    });
    this.#caughtUp = new Promise((resolve) =>
      this.#process.on('message', (event: EpisodeServerEvent) => event.type === 'caught-up' && resolve(undefined)),
    );
    this.gone = new Promise((resolve) => {
      let complaint: string | undefined;
      this.#process.on('message', (event: EpisodeServerEvent) => {
        if (event.type === 'ready') this.#isReady = true;
        if (event.type === 'notice') sink.notice(event.line);
        if (event.type === 'fault-rate') sink.interrupt('failed', event.message);
        if (event.type === 'episode-limit') {
          sink.interrupt('stopped', event.reason);
          this.#process.send('stopping', () => {});
        }
        if (event.type === 'alert') sink.alert(event.alert);
        if (event.type === 'failed') complaint = event.message;
      });
      this.#process.on('error', (error) => resolve(`The episode server could not be started: ${error.message}.`));
      this.#process.on('exit', (code, signal) => {
        // A last message may still be in the channel.
        setTimeout(
          () => resolve(complaint ?? `The episode server died (${signal ?? `exit code ${code}`}).`),
          code ? LAST_MESSAGE_MS : 0,
        );
      });
    });
  }

  /** Resolves to the URL for the trainer, secret included. `accessOf` takes an environment's place in the spec. */
  async serve(spec: JobSpec, accessOf: (position: number) => Access, signal: AbortSignal): Promise<string> {
    const { journal, layout } = this.#context;
    const environments = servedEnvironments(spec);
    const sites = await Promise.all(
      environments.map((one, position) => fetchSite(this.#context, spec, one, position, accessOf(position), signal)),
    );
    const secret = randomBytes(24).toString('hex');
    journal.masker.add([secret]);
    const message: EpisodeServerConfig = {
      host: this.#context.host,
      secret,
      faults: spec.supervision.faults,
      episodeLimit: spec.supervision.limits.episodes,
      runId: spec.run_id,
      spoolFile: journal.spoolFiles.episodes,
      stored: await fetchStoredRollouts(this.#context, spec, signal),
      sites,
    };
    const { origin, url, members, images, notice } = await new Promise<Ready>((resolve, reject) => {
      this.#process.on('message', (event: EpisodeServerEvent) => event.type === 'ready' && resolve(event));
      void this.gone.then((reason) => reject(new TrainplaneError('failed', reason)));
      this.#process.send(message, () => {});
    });
    this.images = images;
    const { backlog_bytes: limit } = spec.supervision.limits;
    watchBacklog(this.#context, limit, this.#sink, (isOver) =>
      this.#process.send(isOver ? 'hold' : 'release', () => {}),
    );
    for (const one of environments)
      announceEnvironment(this.#context, describeEnvironment(one), one.harness ? layout.environment : origin);
    if (isMix(spec)) announceMix(this.#context, members);
    if (notice) journal.notice(notice);
    return url;
  }

  /** Resolves once the stored rollouts are scored, which must be before a trainer plays. */
  async caughtUp(): Promise<void> {
    const reason = await Promise.race([this.#caughtUp, this.gone]);
    if (typeof reason === 'string') throw new TrainplaneError('failed', reason);
  }

  /** Why the process is gone, if it has died by now. A busy runner may not have been told of that yet. */
  causeOfDeath(): Promise<string | undefined> {
    return Promise.race([this.gone, sleep(2 * LAST_MESSAGE_MS, undefined)]);
  }

  /** Once this resolves, every episode is in the spool. */
  async close(): Promise<void> {
    // An episode server that is still loading does not listen for "close" yet, so it gets a signal.
    if (this.#process.connected) this.#isReady ? this.#process.send('close', () => {}) : this.#process.kill('SIGTERM');
    const timers = [
      setTimeout(() => this.#process.kill('SIGTERM'), DIAGNOSIS_TIMEOUT_MS),
      setTimeout(() => this.#process.kill('SIGKILL'), DIAGNOSIS_TIMEOUT_MS + SHUTDOWN_TIMEOUT_MS),
    ];
    await this.gone;
    timers.forEach(clearTimeout);
  }
}
