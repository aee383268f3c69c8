import { once } from 'node:events';
import { whileServerIsAway } from '../../client/retry.ts';
import { runsOnServer } from '../../contract/api/runner-config.ts';
import { LONG_PROMPTS } from '../../contract/endpoint-eval.ts';
import { asksEndpoint } from '../../contract/endpoint-methods.ts';
import { messageOf } from '../../contract/errors.ts';
import type { JobSpec } from '../../contract/job-spec.ts';
import { gymEnvironment, remoteEnvironments, servedEnvironments } from '../../contract/run-environment.ts';
import { unlessDiskIsFull } from '../../files/full-disk.ts';
import { formatDuration } from '../../text/duration.ts';
import { fetchSpec } from '../context/capsule.ts';
import type { RunnerContext } from '../context/context.ts';
import { SETUP_TIMEOUT_MS } from '../context/fetch.ts';
import { announceRemote } from '../environment/announce.ts';
import { EpisodeServer } from '../environment/episode-server.ts';
import { prepareGym } from '../environment/nemo-gym.ts';
import { type RunSandbox, startRunSandbox } from '../environment/sandbox.ts';
import { Nodes } from '../nodes/nodes.ts';
import { journalSink, type TrainerSink } from '../spools/sink.ts';
import { exitCodeOf, type JobExit, jobExitOf } from '../trainer/exit.ts';
import { confinementFor, startHere } from '../trainer/start-here.ts';
import type { Trainer } from '../trainer/trainer.ts';
import { type TrainerPlan, writeSecretsFile } from '../trainer/trainer-config.ts';
import { prepareWorkspace, type Workspace } from '../trainer/workspace.ts';
import { fillEvaluationCache } from './evaluation-cache.ts';

type Interruption = Pick<JobExit, 'state' | 'reason' | 'cause' | 'is_own_stop'>;

/** One job, from fetching its spec until none of its processes is left. */
export class Job {
  readonly #context: RunnerContext;
  readonly #sink: TrainerSink;
  readonly #interrupter = new AbortController();
  readonly #interrupted = once(this.#interrupter.signal, 'abort').then(
    (): Interruption => this.#interrupter.signal.reason,
  );
  #episodeServer: EpisodeServer | undefined;
  #sandbox: RunSandbox | undefined;
  #nodes: Nodes | undefined;

  constructor(context: RunnerContext) {
    this.#context = context;
    this.#sink = journalSink(context.journal, (...why) => this.interrupt(...why));
  }

  /** Ends the job early. The first reason given is the one that counts. */
  interrupt(state: 'stopped' | 'failed', reason: string | null, cause?: JobExit['cause']): void {
    this.#interrupter.abort({ state, reason, cause });
  }

  async run(): Promise<JobExit> {
    const { signal } = this.#interrupter;
    try {
      const plan = await Promise.race([this.#prepare(), this.#interrupted]);
      if ('state' in plan || signal.aborted) return { ...(await this.#interrupted), exit_code: null };
      if (plan.spec.command.length === 0) return { state: 'succeeded', exit_code: 0, reason: null };
      const trainer = this.#nodes?.start(plan) ?? (await startHere(this.#context, plan, this.#sink, signal));
      return await this.#supervise(trainer, plan.spec);
    } catch (error) {
      // An interruption kills the check of the GPUs, and that failure is not the cause.
      if (signal.aborted) return { ...(await this.#interrupted), exit_code: null };
      return { state: 'failed', exit_code: null, reason: messageOf(error) };
    } finally {
      this.#interrupter.abort();
      await this.#nodes?.close();
      await this.#episodeServer?.close();
      await this.#sandbox?.close();
    }
  }

  async #prepare(): Promise<TrainerPlan> {
    const { server, journal, config } = this.#context;
    const { signal } = this.#interrupter;
    const retrying = { forMs: SETUP_TIMEOUT_MS, signal };
    const spec = await fetchSpec(this.#context, signal);
    signal.throwIfAborted();
    journal.limitLog(spec.supervision.limits.log_bytes);
    const timeLimit = spec.resources.time_limit_s;
    if (!config.nodesMayQueue) this.#limitTime(timeLimit);
    const confinement = confinementFor(this.#context, spec);
    const fail = (reason: string) => this.interrupt('failed', reason);
    if (spec.resources.emulated)
      journal.notice(`profile: ${spec.resources.profile} is emulated; its GPUs are counted, not present`);

    const interrupt: TrainerSink['interrupt'] = (state, reason) =>
      this.#interrupter.abort({ state, reason, is_own_stop: true });
    if (servedEnvironments(spec).length > 0)
      this.#episodeServer = new EpisodeServer(this.#context, { ...this.#sink, interrupt });
    const credentials = await whileServerIsAway(server.credentials, retrying);
    const judgeWith = (token: string | undefined) =>
      token === undefined ? undefined : { endpoint: `${server.serverUrl()}/api/judge`, token };
    this.#sandbox = await startRunSandbox(this.#context, spec, confinement, fail);
    const sandbox = this.#sandbox && {
      endpoint: this.#sandbox.endpoint,
      token: this.#sandbox.token,
      fusionUrl: this.#sandbox.fusionUrl,
    };
    const unmixed = { judge_token: credentials.judge_tokens?.environment, verifier_token: credentials.verifier_token };
    const workspaces = spec.workspaces && {
      ...spec.workspaces,
      cacheDir: config.sandboxCache,
      credential: credentials.workspaces,
    };
    const accessOf = (position: number) => {
      const own = credentials.mix?.[position] ?? unmixed;
      return { confinement, judge: judgeWith(own.judge_token), sandbox, workspaces, verifierToken: own.verifier_token };
    };
    const hasCommand = spec.command.length > 0;
    const [workspace, environmentUrl] = await Promise.all([
      hasCommand ? prepareWorkspace(this.#context, spec, signal) : ({ mounts: [], pythonPath: [] } as Workspace),
      this.#episodeServer?.serve(spec, accessOf, signal),
    ]);
    for (const remote of remoteEnvironments(spec)) announceRemote(this.#context, remote);
    const hasSecretsFile = hasCommand && spec.supervision.secrets_by === 'file';
    if (hasSecretsFile) workspace.mounts.push(writeSecretsFile(this.#context, {}));
    const gym = hasCommand ? await prepareGym(this.#context, gymEnvironment(spec), environmentUrl, signal) : [];
    const mounts = [...workspace.mounts, ...gym];
    if (hasCommand && !runsOnServer(config)) this.#nodes = new Nodes(this.#context, spec, this.#sink);
    await this.#nodes?.gather('job', mounts, signal);
    if (config.nodesMayQueue) this.#limitTime(timeLimit);
    const launch = await whileServerIsAway(() => server.launch(this.#episodeServer?.images), retrying);
    if (launch.stop_requested) this.interrupt('stopped', null);
    if (hasSecretsFile) writeSecretsFile(this.#context, launch.secrets);
    const placement = {
      storageRoot: config.storageRoot,
      devices: launch.devices,
      ingest: launch.job_token ? { endpoint: `${server.serverUrl()}/api/ingest`, token: launch.job_token } : undefined,
      judge: judgeWith(credentials.judge_tokens?.trainer),
      sandbox,
      environmentUrl,
      secrets: launch.secrets,
      extraEnv: launch.extra_env,
    };
    const plan = { spec, placement, workspace, confinement };
    await Promise.all([this.#episodeServer?.caughtUp(), fillEvaluationCache(this.#context, plan, signal)]);
    return { ...plan, workspace: { ...workspace, mounts } };
  }

  async #supervise(trainer: Trainer, { supervision, recipe }: JobSpec): Promise<JobExit> {
    void this.#episodeServer?.gone.then((reason) => this.interrupt('failed', reason));
    const first = await Promise.race([this.#interrupted, trainer.exited]);
    await trainer.end(supervision.stop_grace_s * 1000);
    unlessDiskIsFull(() => this.#context.journal.endOfOutput());
    if ('state' in first) return { ...first, exit_code: exitCodeOf(await trainer.exited) };
    // A trainer that fails for want of its episode server may be noticed first, and is not the cause.
    const cause = first.code !== 0 && (await this.#episodeServer?.causeOfDeath());
    const reason = cause || (asksEndpoint(recipe) && first.code === LONG_PROMPTS.exitCode && LONG_PROMPTS.reason);
    return reason ? { state: 'failed', exit_code: first.code, reason } : jobExitOf(first);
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
