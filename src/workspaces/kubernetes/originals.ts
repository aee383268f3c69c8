import { LRUCache } from 'lru-cache';
import pLimit from 'p-limit';
import { MIB } from '../../contract/limits.ts';
import { type Entry, NO_LAYER, nulSeparated, readEntry } from './files/layer.ts';
import { openPod, type PodImage, SMALL_POD } from './image.ts';
import type { Cluster } from './pods/cluster.ts';
import type { Pod } from './pods/pod.ts';
import { outputOf } from './pods/run.ts';

const IDLE_MS = 3000;

/** Episodes of a task mostly change the same few files. */
const remembered = new LRUCache<string, Buffer>({ maxSize: 64 * MIB, sizeCalculation: ({ length }) => length + 256 });

/** Reads files as they were before any policy ran. What only the image has takes a pod, which is kept for a moment. */
export class Originals {
  readonly #cluster: Cluster;
  readonly #image: PodImage;
  readonly #added: Map<string, Entry>;
  readonly #inTurn = pLimit(1);
  #pod: Pod | undefined;
  #idle: NodeJS.Timeout | undefined;

  constructor(cluster: Cluster, image: PodImage) {
    this.#cluster = cluster;
    this.#image = { ...image, layer: NO_LAYER };
    this.#added = new Map(image.layer.entries.map((entry) => [entry.path, entry]));
  }

  async read(path: string, maxBytes: number): Promise<Buffer> {
    const added = this.#added.get(path);
    if (added) return readEntry(added, maxBytes);
    const key = `${this.#image.base.digest} ${maxBytes} ${path}`;
    const content = remembered.get(key) ?? (await this.#inTurn(() => remembered.get(key) ?? this.#ask(path, maxBytes)));
    remembered.set(key, content);
    return content;
  }

  async #ask(path: string, maxBytes: number): Promise<Buffer> {
    clearTimeout(this.#idle);
    if (this.#pod?.loss) await this.#release();
    try {
      this.#pod ??= await openPod(this.#cluster, this.#image, SMALL_POD);
      const show = `if [ -L "$0" ]; then readlink -n "$0" | head -c ${maxBytes}; else head -c ${maxBytes} "$0"; fi`;
      return await outputOf(this.#pod, { script: `xargs -0 sh -c '${show}'`, input: [nulSeparated([path])] }, maxBytes);
    } finally {
      this.#idle = setTimeout(() => this.#release(), IDLE_MS).unref();
    }
  }

  #release(): Promise<void> | undefined {
    const pod = this.#pod;
    this.#pod = undefined;
    return pod?.close();
  }
}
