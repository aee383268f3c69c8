import { once } from 'node:events';
import { constants } from 'node:os';
import { whileServerIsAway } from '../client/retry.ts';
import type { ExitRecord } from '../contract/api/ingest.ts';
import { formatDuration } from '../contract/duration.ts';
import { messageOf } from '../contract/errors.ts';
import type { Confinement } from '../contract/isolation.ts';
import type { JobSpec } from '../contract/job-spec.ts';
import type { Placement } from '../contract/job-variables.ts';
import { writeJsonFile } from '../files/json-file.ts';
import type { ProcessTree, TreeExit } from '../isolation/process-tree.ts';
import { announceRemote } from './announce.ts';
import type { RunnerContext } from './context.ts';
import { EpisodeServer } from './episode-server.ts';
import { fillEvaluationCache } from './evaluation-cache.ts';
import { SETUP_PATIENCE_MS } from './fetch.ts';
import { monitor } from './monitor.ts';
import { prepareGym } from './nemo-gym.ts';
import { type RunSandbox, startRunSandbox } from './sandbox.ts';
import { startTrainer, type TrainerPlan } from './trainer.ts';
import { prepareWorkspace } from './workspace.ts';

export type Outcome = Omit<ExitRecord, 'ended_at'>;
type Interruption = Pick<Outcome, 'state' | 'reason'>;

/** One job, from fetching its spec until none of its processes is left. */
export class Job {
  readonly #context: RunnerContext;
  readonly #interrupter = new AbortController();
  readonly #interrupted = once(this.#interrupter.signal, 'abort').then(
    (): Interruption => this.#interrupter.signal.reason,
  );
  #episodeServer: EpisodeServer | undefined;
  #sandbox: RunSandbox | undefined;

  constructor(context: RunnerContext) {
    this.#context = context;
  }

  /** Ends the job early. The first reason given is the one that counts. */
  interrupt(state: 'stopped' | 'failed', reason: string | null): void {
    this.#interrupter.abort({ state, reason });
  }

  async run(): Promise<Outcome> {
    try {
      const plan = await Promise.race([this.#prepare(), this.#interrupted]);
      if ('state' in plan || this.#interrupter.signal.aborted) return { ...(await this.#interrupted), exit_code: null };
      if (plan.spec.command.length === 0) return { state: 'succeeded', exit_code: 0, reason: null };
      return await this.#supervise(startTrainer(this.#context, plan), plan);
    } catch (error) {
      return { state: 'failed', exit_code: null, reason: messageOf(error) };
    } finally {
      this.#interrupter.abort();
      await this.#episodeServer?.close();
      await this.#sandbox?.close();
    }
  }

  async #prepare(): Promise<TrainerPlan> {
    const { server, journal, order } = this.#context;
    const { signal } = this.#interrupter;
    const patience = { forMs: SETUP_PATIENCE_MS, signal };
    const spec = await whileServerIsAway(server.spec, patience);
    signal.throwIfAborted();
    this.#limitTime(spec.resources.time_limit_s);
    const confinement = this.#confinementFor(spec);
    const fail = (reason: string) => this.interrupt('failed', reason);
    if (spec.resources.emulated)
      journal.notice(`profile: ${spec.resources.profile} is emulated; its GPUs are counted, not present`);

    if (spec.environment) this.#episodeServer = new EpisodeServer(this.#context, fail);
    const credentials = await whileServerIsAway(server.credentials, patience);
    const judgeFor = (caller: 'trainer' | 'environment') =>
      credentials.judge_tokens && {
        endpoint: `${server.serverUrl()}/api/judge`,
        token: credentials.judge_tokens[caller],
      };
    this.#sandbox = await startRunSandbox(this.#context, spec, confinement, fail);
    const sandbox = this.#sandbox && {
      endpoint: this.#sandbox.endpoint,
      token: this.#sandbox.token,
      fusionUrl: this.#sandbox.fusionUrl,
    };
    const access = { confinement, judge: judgeFor('environment'), sandbox, verifierToken: credentials.verifier_token };
    const [workspace, environmentUrl] = await Promise.all([
      spec.command.length > 0 ? prepareWorkspace(this.#context, spec, signal) : { mounts: [], pythonPath: [] },
      spec.environment ? this.#episodeServer?.serve(spec, spec.environment, access, signal) : undefined,
    ]);
    if (spec.remote_environment) announceRemote(this.#context, spec.remote_environment);
    const launch = await whileServerIsAway(server.launch, patience);
    if (launch.stop_requested) this.interrupt('stopped', null);
    const placement: Placement = {
      storageRoot: order.storageRoot,
      devices: launch.devices,
      ingest: launch.job_token ? { endpoint: `${server.serverUrl()}/api/ingest`, token: launch.job_token } : undefined,
      judge: judgeFor('trainer'),
      sandbox,
      environmentUrl,
      secrets: launch.secrets,
      extraEnv: launch.extra_env,
    };
    const plan = { spec, placement, workspace, confinement };
    await Promise.all([this.#episodeServer?.caughtUp(), fillEvaluationCache(this.#context, plan, signal)]);
    if (spec.command.length === 0) return plan;
    const gym = await prepareGym(this.#context, spec.environment, environmentUrl, signal);
    return { ...plan, workspace: { ...workspace, mounts: [...workspace.mounts, ...gym] } };
  }

  async #supervise(trainer: ProcessTree, { spec, placement }: TrainerPlan): Promise<Outcome> {
    const { journal } = this.#context;
    const cannotLog = (error: unknown) => this.interrupt('failed', `The log cannot be written: ${messageOf(error)}.`);
    const drained = once(trainer.output, 'close');
    trainer.output.setEncoding('utf8').on('data', (text: string) => {
      try {
        journal.output(text);
      } catch (error) {
        cannotLog(error);
      }
    });
    void this.#episodeServer?.gone.then((reason) => this.interrupt('failed', reason));
    trainer.confined.then(() => writeJsonFile(this.#context.anchorsFile, trainer.anchors())).catch(cannotLog);
    const stop = (reason: string) => this.interrupt('stopped', reason);
    const watch = { trainer, devices: placement.devices, supervision: spec.supervision, journal, stop };
    monitor(watch, this.#interrupter.signal).catch(cannotLog);

    const first = await Promise.race([trainer.exited, this.#interrupted]);
    await ('state' in first ? trainer.stop(spec.supervision.stop_grace_s * 1000) : trainer.kill());
    // Unconfined, a process that escaped every way of finding it could hold the pipe open for ever.
    const timer = setTimeout(() => trainer.output.destroy(), 5000);
    await drained;
    clearTimeout(timer);
    journal.endOfOutput();
    if ('state' in first) return { ...first, exit_code: (await trainer.exited).code };
    // A trainer that fails for want of its episode server may be noticed first, and is not the cause.
    const cause = first.code !== 0 && (await Promise.race([this.#episodeServer?.gone, undefined]));
    return cause ? { state: 'failed', exit_code: first.code, reason: cause } : outcomeOf(first);
  }

  #confinementFor({ isolation, runtime }: JobSpec): Confinement | undefined {
    const { order, journal } = this.#context;
    if (isolation === 'none') {
      journal.notice(
        'isolation: none. This job can read all that the server can, held-out tasks included. Install bubblewrap to confine it.',
      );
      return undefined;
    }
    if (!order.confinement) throw new Error('This job was admitted to run confined, and bubblewrap no longer works.');
    return { ...order.confinement, hidden: [...order.confinement.hidden, ...runtime.hidden] };
  }

  #limitTime(limit: number | undefined): void {
    if (limit === undefined) return;
    const deadline = Date.now() + limit * 1000;
    // One timer cannot span more than 24 days.
    const check = () =>
      Date.now() >= deadline && this.interrupt('stopped', `Its time limit of ${formatDuration(limit)} ran out.`);
    setInterval(check, 250).unref();
  }
}

function outcomeOf({ code, started }: TreeExit): Outcome {
  if (!started) return { state: 'failed', exit_code: null, reason: 'The job could not be confined. The log says why.' };
  if (code === 0) return { state: 'succeeded', exit_code: 0, reason: null };
  const [signal] = Object.entries(constants.signals).find(([, number]) => number === code - 128) ?? [];
  const hint = signal === 'SIGKILL' ? ' (SIGKILL, often for want of memory)' : signal ? ` (${signal})` : '';
  return { state: 'failed', exit_code: code, reason: `The command exited with code ${code}${hint}.` };
}
