import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { messageOf } from '../../contract/errors.ts';
import { WorkspaceOutage } from '../errors.ts';
import type { Agent, Container, ContainerOptions, ProviderSite, Snapshot } from '../provider.ts';
import { applyLayer, MAX_FILE_BYTES } from './files/apply.ts';
import { tooLargeToCopy, withinCount } from './files/bounds.ts';
import { fetchContents } from './files/fetch.ts';
import { layerOf } from './files/kept.ts';
import { type Layer, readEntry, sizeOf, toText } from './files/layer.ts';
import { type Difference, differencesOf, recordFiles } from './files/listing.ts';
import { bashWith, openPod, orClosed, type PodImage } from './image.ts';
import type { Originals } from './originals.ts';
import type { Cluster } from './pods/cluster.ts';
import type { PodOptions } from './pods/manifest.ts';
import { hasNodeRunOut } from './pods/node-memory.ts';
import type { Pod } from './pods/pod.ts';
import { TaskFailed } from './pods/run.ts';

const BASH_TIMEOUT_MS = 60_000;

/** What the containers of one prepared image share. */
export interface Origin {
  cluster: Cluster;
  site: ProviderSite;
  image: PodImage;
  originals: Originals;
}

type Taken = Pick<Snapshot, 'isCut' | 'loss'> & { differences: Difference[] };

export class PodContainer implements Container {
  readonly #origin: Origin;
  readonly #options: ContainerOptions;
  readonly #pod: Pod;
  readonly #spool: string;
  readonly #restored = new Set<Container>();
  readonly #hasKeptChanges: boolean;
  /** Once the policy's code may have run in it, a container that fails in a sound pod is the policy's doing. */
  #hasRun = false;
  #agent: Agent | undefined;
  #snapshot: Promise<Snapshot> | undefined;
  #isClosed = false;

  static create(origin: Origin, options: PodOptions, kept?: Layer): Promise<PodContainer> {
    return asOutage(async () => {
      const pod = await openPod(origin.cluster, origin.image, options, kept && sizeOf(kept));
      await orClosed(pod, async () => {
        await recordFiles(pod, origin.image.workdir);
        if (kept) await applyLayer(pod, kept);
      });
      return new PodContainer(origin, options, pod, Boolean(kept?.entries.length || kept?.removed.length));
    });
  }

  private constructor(origin: Origin, options: ContainerOptions, pod: Pod, hasKeptChanges: boolean) {
    this.#origin = origin;
    this.#options = options;
    this.#pod = pod;
    this.#hasKeptChanges = hasKeptChanges;
    this.#spool = join(origin.site.scratchDir, `snapshot-${randomUUID()}`);
  }

  start(): Promise<Agent | undefined> {
    return this.#work(async () => {
      if (this.#snapshot) throw new Error('it is being graded');
      await this.#stop();
      const agent = await this.#pod.begin({ script: this.#agentScript(), isLimited: true });
      this.#agent = agent;
      const outcome = agent && (await startOf(agent));
      if (agent && outcome === 'started') {
        this.#hasRun = true;
        return { ...agent, hasMachineRunOut: hasNodeRunOut };
      }
      await this.#stop();
      // Kept changes can break bash, but they do not explain a slow or a lost pod.
      const isBrokenByChanges = this.#hasKeptChanges && outcome === 'failed' && !this.#pod.loss;
      if (!this.#hasRun && !isBrokenByChanges)
        throw new Error(`the bash of ${this.#origin.image.base.name} did not start`);
      return undefined;
    });
  }

  snapshot(): Promise<Snapshot> {
    this.#snapshot ??= this.#work(async () => {
      await this.#stop();
      const taken = await this.#takeChanges().catch((error): Taken => {
        if (!(error instanceof TaskFailed && this.#hasRun) || this.#isClosed) throw error;
        const { cause = error.message } = this.#pod.loss ?? {};
        this.#origin.site.onNotice(`workspace: a policy ruined its pod (${cause}), so none of its changes are graded`);
        return { differences: [], loss: 'every change, since the workspace was ruined' };
      });
      // Under a quota, the grader's pod could otherwise wait for ever for this one's place.
      await this.#pod.close();
      return this.#snapshotOf(taken);
    });
    return this.#snapshot;
  }

  /** Ends every process, and gives all that changed. The content goes into `file`. */
  async saveLayer(file: string): Promise<Layer> {
    await this.#stop();
    const layer = layerOf(await differencesOf(this.#pod), () => true);
    const large = layer.entries.find(({ size }) => size > MAX_FILE_BYTES);
    if (large) throw new Error(`${toText(large.path)} has 4 GiB or more. Put it in the image instead`);
    await fetchContents(this.#pod, layer.entries, file);
    return layer;
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await Promise.all([this.#pod.close(), ...[...this.#restored].map((container) => container.close())]);
    await this.#snapshot?.catch(() => {});
    await rm(this.#spool, { force: true }).catch(() => {});
  }

  #agentScript(): string {
    const bash = bashWith(this.#origin.image.base.env);
    // The warden must get the processor first, and must be the last that the kernel kills.
    return `renice -n 10 -p $$ >/dev/null; echo 1000 >/proc/self/oom_score_adj
ulimit -c 0; ulimit -f ${Math.ceil(this.#options.limits.disk_bytes / 512)}
${bash} -c : </dev/null >/dev/null 2>&1 && printf + && exec ${bash}`;
  }

  async #stop(): Promise<void> {
    this.#agent?.kill();
    await this.#agent?.ended;
    const { loss } = this.#pod;
    if (loss?.cause === 'outage') throw new Error(loss.problem);
  }

  async #takeChanges(): Promise<Taken> {
    const all = await differencesOf(this.#pod);
    const differences = withinCount(all);
    const emptied = tooLargeToCopy(differences, this.#options.limits.disk_bytes);
    for (const entry of emptied) entry.size = 0;
    const loss = emptied.length > 0 ? `the content of files that are too large to copy: ${emptied.length}` : undefined;
    if (loss)
      this.#origin.site.onNotice(`workspace: ${emptied.length} files are too large to copy, and are graded as empty`);
    const entries = differences.flatMap(({ entry }) => entry ?? []);
    await fetchContents(this.#pod, entries, this.#spool);
    return { differences, isCut: differences.length < all.length, loss };
  }

  #snapshotOf({ differences, ...omissions }: Taken): Snapshot {
    const named = new Map(differences.map((difference) => [toText(difference.path), difference]));
    return {
      ...omissions,
      changes: [...named].map(([path, { before, after }]) => ({ path, before, after })),
      read: (side, name, maxBytes) =>
        this.#work(async () => {
          const { path, entry } = named.get(name) ?? {};
          if (path && side === 'before') return this.#origin.originals.read(path, maxBytes);
          if (entry) return readEntry(entry, maxBytes);
          throw new Error(`${name} is not a file that changed`);
        }),
      restore: (kept, options) =>
        this.#work(async () => {
          const chosen = new Set(kept.map(({ path }) => named.get(path)));
          const layer = layerOf(differences, (difference) => chosen.has(difference));
          const container = await PodContainer.create(this.#origin, options, layer);
          this.#restored.add(container);
          if (this.#isClosed) await container.close();
          return container;
        }),
    };
  }

  #work<Result>(work: () => Promise<Result>): Promise<Result> {
    const requireOpen = () => {
      if (this.#isClosed || this.#origin.cluster.closing.aborted) throw new Error('the workspace has been closed');
    };
    return asOutage(async () => {
      requireOpen();
      return work().finally(requireOpen);
    });
  }
}

/** The script prints one byte once it has seen that bash works. */
async function startOf({ stdout }: Agent): Promise<'started' | 'failed' | 'late'> {
  const signal = AbortSignal.timeout(BASH_TIMEOUT_MS);
  await Promise.race(['readable', 'end'].map((event) => once(stdout, event, { signal }))).catch(() => {});
  if (stdout.read(1) !== null) return 'started';
  return signal.aborted ? 'late' : 'failed';
}

function asOutage<Result>(work: () => Promise<Result>): Promise<Result> {
  return work().catch((cause) => Promise.reject(new WorkspaceOutage(messageOf(cause), { cause })));
}
