import { randomBytes } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Informer, V1Pod } from '@kubernetes/client-node';
import pLimit from 'p-limit';
import { messageOf } from '../../../contract/errors.ts';
import { EngineAway } from '../../../executors/executor.ts';
import type { KubernetesClient } from '../../../executors/kubernetes/client.ts';
import type { PodSettings } from '../settings.ts';
import { OWNER_LABEL, type PodPlan, podManifest, TAG_LABEL } from './manifest.ts';

/** A creation keeps its turn while it waits, so thousands that wait on a quota ask no more often than these do. */
const CREATIONS_AT_ONCE = 8;
const RETRY_MS = 1000;

/** The pods of one provider. A single watch follows them all. */
export class Cluster {
  readonly client: KubernetesClient;
  readonly settings: PodSettings;
  readonly #labels: Record<string, string>;
  readonly #owner = randomBytes(5).toString('hex');
  readonly #in: { namespace: string };
  readonly #followers = new Map<string, (pod: V1Pod) => void>();
  readonly #creating = pLimit(CREATIONS_AT_ONCE);
  readonly #deleting = pLimit(2 * CREATIONS_AT_ONCE);
  readonly #closing = new AbortController();
  readonly #onNotice: (line: string) => void;
  #informer: Informer<V1Pod> | undefined;
  #made = 0;
  #hasToldOfWait = false;

  constructor(client: KubernetesClient, settings: PodSettings, tag: string, onNotice: (line: string) => void) {
    this.client = client;
    this.settings = settings;
    this.#labels = { [TAG_LABEL]: tag, [OWNER_LABEL]: this.#owner };
    this.#in = { namespace: settings.namespace };
    this.#onNotice = onNotice;
    setMaxListeners(0, this.#closing.signal);
  }

  get closing(): AbortSignal {
    return this.#closing.signal;
  }

  async watch(): Promise<void> {
    const { labelSelector } = this.#own;
    const list = () => this.client.call(({ core }) => core.listNamespacedPod(this.#own));
    await list();
    const path = `/api/v1/namespaces/${this.settings.namespace}/pods`;
    const informer = await this.client.call(async ({ inform }) => inform(path, list, labelSelector));
    const tell = (pod: V1Pod) => this.#followers.get(pod.metadata?.name ?? '')?.(pod);
    informer.on('change', tell);
    informer.on('delete', (pod) => tell({ ...pod, metadata: { ...pod.metadata, deletionTimestamp: new Date() } }));
    informer.on('error', () => void this.#pause().then(() => (this.closing.aborted ? undefined : informer.start())));
    this.#informer = informer;
    await informer.start();
  }

  newName(): string {
    return `workspace-${this.#owner}-${++this.#made}`;
  }

  /** Waits out a full quota and an API server that is away, until `deadline`. `follow` is told of every change. */
  create(name: string, plan: PodPlan, deadline: number, follow: (pod: V1Pod) => void): Promise<void> {
    const body = podManifest(this.settings, plan, name, this.#labels);
    this.#followers.set(name, follow);
    return this.#creating(async () => {
      for (;;) {
        this.closing.throwIfAborted();
        try {
          return void (await this.client.call(({ core }) => core.createNamespacedPod({ ...this.#in, body })));
        } catch (error) {
          // An earlier attempt got through, though its answer did not.
          if (/already exists/.test(messageOf(error))) return;
          if (!isPassing(error) || Date.now() > deadline) throw error;
          this.noteWait(messageOf(error));
          await this.#pause();
        }
      }
    });
  }

  /** Asks the API server itself, in case the watch has fallen behind. Undefined if the pod is gone. */
  read(name: string): Promise<V1Pod | undefined> {
    return this.client.tolerating(404, ({ core }) => core.readNamespacedPod({ ...this.#in, name }));
  }

  /** A pod that cannot be deleted now ends by itself, and is swept when the run ends. */
  async delete(name: string): Promise<void> {
    this.#followers.delete(name);
    const request = () => this.client.call(({ core }) => core.deleteNamespacedPod({ ...this.#in, name }));
    await this.#deleting(() => (this.closing.aborted ? undefined : request())).catch(() => {});
  }

  noteWait(reason: string): void {
    if (!this.#hasToldOfWait) this.#onNotice(`workspace: waiting for a pod: ${reason}`);
    this.#hasToldOfWait = true;
  }

  async close(): Promise<void> {
    this.#closing.abort(new Error('the workspaces have been closed'));
    await this.#informer?.stop();
    while (this.#creating.activeCount > 0) await sleep(20);
    await this.client.call(({ core }) => core.deleteCollectionNamespacedPod(this.#own)).catch(() => {});
  }

  get #own() {
    return { ...this.#in, labelSelector: `${OWNER_LABEL}=${this.#owner}` };
  }

  #pause(): Promise<void> {
    return sleep(RETRY_MS * (0.5 + Math.random()), undefined, { signal: this.closing }).catch(() => {});
  }
}

/** A full quota has the same status as a missing permission. A conflict is two pods being counted against it at once. */
function isPassing(error: unknown): boolean {
  const { status } = error as { status?: number };
  return error instanceof EngineAway || status === 409 || isOverQuota(error);
}

export function isOverQuota(error: unknown): boolean {
  return /exceeded quota|status unknown for quota/.test(messageOf(error));
}
