import { EventEmitter, once } from 'node:events';
import type { V1Pod } from '@kubernetes/client-node';
import pRetry from 'p-retry';
import { messageOf } from '../../../contract/errors.ts';
import { formatDuration } from '../../../text/duration.ts';
import type { Agent, Ending } from '../../provider.ts';
import { SH, SHARED } from '../scripts/layout.ts';
import { CAUSE_CODES } from '../scripts/relay.ts';
import type { Cluster } from './cluster.ts';
import { type Exec, execInRelay } from './exec.ts';
import type { PodPlan } from './manifest.ts';
import { endingOf, exposureOf, imageIdOf, isRunning, obstacleOf } from './status.ts';

const RENEW_MS = 15_000;
const MOST_UNANSWERED = 3;
/** How long the kubelet may take to say why a pod has ended. */
const STATUS_TIMEOUT_MS = 30_000;
/** It is longer than a dead node can go unnoticed, so a warden that has not obeyed by then is at fault itself. */
const STOP_TIMEOUT_MS = (MOST_UNANSWERED + 2) * RENEW_MS;

export interface Task {
  /** For BusyBox's shell, in the task's container. */
  script: string;
  /** It runs code that is not ours, and so is held to the limits. */
  isLimited?: boolean;
  /** A command in the relay that the output passes through. */
  filter?: string;
}

/** A running pod, which lives as long as this process renews its lease. It runs one task at a time. */
export class Pod {
  readonly #cluster: Cluster;
  readonly #name: string;
  readonly #events = new EventEmitter().setMaxListeners(0);
  readonly #execs = new Set<Exec>();
  readonly #onClosing = () => void this.close();
  #status: V1Pod = {};
  #lease: Exec | undefined;
  #renewing: NodeJS.Timeout | undefined;
  #tasks = 0;
  #loss: Ending | undefined;
  #inquest: Promise<Ending> | undefined;
  #closed: Promise<void> | undefined;

  static async open(cluster: Cluster, plan: PodPlan): Promise<Pod> {
    const pod = new Pod(cluster);
    try {
      await pod.#start(plan);
      return pod;
    } catch (cause) {
      await pod.close();
      throw new Error(`a pod of ${plan.image} did not start: ${messageOf(cause).replace(/\.$/, '')}`, { cause });
    }
  }

  private constructor(cluster: Cluster) {
    this.#cluster = cluster;
    this.#name = cluster.newName();
    cluster.closing.addEventListener('abort', this.#onClosing);
  }

  get imageId(): string {
    return imageIdOf(this.#status);
  }

  /** Set once the pod and its files are gone. */
  get loss(): Ending | undefined {
    return this.#loss;
  }

  /** Undefined if the pod turns out to be lost. */
  async begin({ script, isLimited, filter = 'cat' }: Task): Promise<Agent | undefined> {
    if (this.#loss) return undefined;
    const number = String(++this.#tasks);
    const exec = await this.#exec('task', number, isLimited ? 'limited' : 'own', script, filter).catch(
      (error) => void this.#investigate(messageOf(error)),
    );
    if (!exec) return void (await this.#inquest);
    let [overdue, hasEnded]: [NodeJS.Timeout?, boolean?] = [];
    const stop = () => this.#lease?.stdin.write(`stop ${number}\n`);
    const ended = exec.exitCode.then(async (code): Promise<Ending> => {
      hasEnded = true;
      clearTimeout(overdue);
      const cause = Object.keys(CAUSE_CODES).find((name) => CAUSE_CODES[name as Cause] === code) as Cause | undefined;
      if (!cause)
        return this.#investigate(code === undefined ? 'its connection broke' : `a task ended with code ${code}`);
      // The policy can forge the warden's report. Its processes must go all the same.
      if (isLimited) stop();
      return { cause };
    });
    const kill = () => {
      if (hasEnded || overdue) return;
      exec.drain();
      stop();
      overdue = setTimeout(() => this.#lose({ cause: 'exit' }), STOP_TIMEOUT_MS);
    };
    return { stdin: exec.stdin, stdout: exec.stdout, stderr: exec.stderr, ended, kill };
  }

  close(): Promise<void> {
    this.#cluster.closing.removeEventListener('abort', this.#onClosing);
    this.#lose({ cause: 'exit' });
    this.#closed ??= this.#cluster.delete(this.#name);
    return this.#closed;
  }

  async #start(plan: PodPlan): Promise<void> {
    const { settings } = this.#cluster;
    const deadline = Date.now() + settings.start_timeout * 1000;
    await this.#cluster.create(this.#name, plan, deadline, (status) => this.#update(status));
    await this.#until(() => isRunning(this.#status) || obstacleOf(this.#status)?.isFinal, deadline);
    this.#cluster.closing.throwIfAborted();
    if (!isRunning(this.#status)) {
      const { problem = 'it was still being set up', isFinal } = obstacleOf(this.#status) ?? {};
      throw new Error(isFinal ? problem : `after ${formatDuration(settings.start_timeout)}, ${problem}`);
    }
    const exposure = plan.hasNetwork && exposureOf(this.#status, settings);
    if (exposure) throw new Error(exposure);
    this.#hold(await this.#exec('lease'));
  }

  #hold(lease: Exec): void {
    let unanswered = 0;
    const renew = () => {
      if (++unanswered > MOST_UNANSWERED) this.#lose(outage('its node or the API server stopped answering'));
      else lease.stdin.write('renew\n');
    };
    lease.stdout.on('data', () => {
      unanswered = 0;
    });
    lease.stderr.resume();
    this.#lease = lease;
    this.#renewing = setInterval(renew, RENEW_MS).unref();
    renew();
    void lease.exitCode.then(() => this.#investigate('its connection broke'));
  }

  async #exec(script: string, ...args: string[]): Promise<Exec> {
    const { client, settings } = this.#cluster;
    const connect = () => execInRelay(client, settings.namespace, this.#name, [SH, `${SHARED}/${script}`, ...args]);
    // A busy API server turns requests away, and nothing has run by then.
    const exec = await pRetry(connect, {
      retries: 4,
      minTimeout: 500,
      randomize: true,
      shouldRetry: () => !this.#loss,
    });
    this.#execs.add(exec);
    void exec.exitCode.then(() => this.#execs.delete(exec));
    if (this.#loss) exec.close();
    return exec;
  }

  #update(status: V1Pod): void {
    this.#status = status;
    const obstacle = this.#lease ? undefined : obstacleOf(status);
    if (obstacle && !obstacle.isFinal) this.#cluster.noteWait(obstacle.problem);
    const ending = this.#lease && endingOf(status);
    if (ending) this.#lose(ending);
    this.#events.emit('change');
  }

  /** An exec fails alike whether the network did or the policy's container is gone. The pod's status tells which. */
  #investigate(symptom: string): Promise<Ending> {
    clearInterval(this.#renewing);
    this.#inquest ??= this.#until(() => false, Date.now() + STATUS_TIMEOUT_MS).then(() => this.#lose(outage(symptom)));
    return this.#inquest;
  }

  /** It also ends when the pod is lost. */
  async #until(isMet: () => unknown, deadline: number): Promise<void> {
    while (!this.#loss && !isMet()) {
      const waitMs = Math.max(0, Math.min(deadline - Date.now(), STATUS_TIMEOUT_MS));
      const hasChanged = await once(this.#events, 'change', { signal: AbortSignal.timeout(waitMs) }).catch(() => false);
      if (hasChanged) continue;
      // The watch may have died without a word.
      const status = await this.#cluster.read(this.#name).catch(() => this.#status);
      this.#update(status ?? { metadata: { deletionTimestamp: new Date() } });
      if (Date.now() >= deadline) return;
    }
  }

  #lose(ending: Ending): Ending {
    this.#loss ??= ending.cause === 'outage' ? outage(`the pod ${this.#name} was lost: ${ending.problem}`) : ending;
    clearInterval(this.#renewing);
    for (const exec of this.#execs) exec.close();
    this.#events.emit('change');
    return this.#loss;
  }
}

type Cause = keyof typeof CAUSE_CODES;

const outage = (problem: string): Ending => ({ cause: 'outage', problem });
