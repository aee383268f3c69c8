import { statfsSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import pLimit from 'p-limit';
import { MIB } from '../../contract/limits.ts';
import type { ContainerOptions, Ending } from '../provider.ts';
import { BYTES_PER_FILE, diskUseOf } from './own-files.ts';
import { bytesOfDeletedFiles, demote, fairMemoryOf, type Usage, usageOf } from './processes.ts';

const TICK_MS = 50;
/** The watcher rests this many times as long as it works, since it shares its thread with every episode. */
const REST_FACTOR = 10;
const IDLE_LOOK_MS = 2000;
const DISK_LOOK_MS = 15_000;
/** The agent, the shell, and the relay of its output. */
const IDLE_PROCESSES = 3;
const MOST_RUNNING = Math.max(16, 2 * availableParallelism());
const DISK_RESERVE_BYTES = 128 * MIB;
const ROOM_TO_CLEAN_UP_BYTES = 16 * MIB;

/** What is known of a container's writable layer. It lasts over restarts. */
export interface Disk {
  dir: string;
  measuredBytes: number;
  /** Above the limit only after that was passed, so that a command can still remove files. */
  allowedBytes: number;
  /** No more than this can have been written since it was measured. */
  unmeasuredBytes: number;
  /** How often in a row it was stopped without having come back under the limit. */
  strikes: number;
}

export interface Watched {
  pid: number;
  limits: ContainerOptions['limits'];
  disk: Disk;
  isBusy: boolean;
  end(ending: Ending): void;
}

interface Notes {
  lookedAt: number;
  isActive: boolean;
  measuredAt: number;
  isBeingMeasured?: boolean;
  isBeingWeighed?: boolean;
}

/** Ends a container's processes when together they pass a limit. */
export class Watcher {
  readonly #dir: string;
  readonly #watched = new Map<Watched, Notes>();
  readonly #measuring = pLimit(2);
  #free = { bytes: 0, files: 0 };
  #timer: NodeJS.Timeout | undefined;

  /** Every container's folder is on the file system of `dir`. */
  constructor(dir: string) {
    this.#dir = dir;
  }

  add(container: Watched): void {
    this.#watched.set(container, { lookedAt: 0, isActive: true, measuredAt: Date.now() });
    if (this.#timer) return;
    this.#growth();
    this.#timer = setTimeout(() => this.#tick(), TICK_MS).unref();
  }

  remove(container: Watched): void {
    this.#watched.delete(container);
  }

  /** A command may begin and end between two ticks. */
  wake(container: Watched): void {
    const notes = this.#watched.get(container);
    if (notes) notes.isActive = true;
  }

  #tick(): void {
    this.#timer = undefined;
    if (this.#watched.size === 0) return;
    const [startedAt, cpuBefore] = [Date.now(), process.cpuUsage()];
    const growth = this.#growth();
    for (const [container, notes] of this.#watched) {
      container.disk.unmeasuredBytes += growth;
      const ending = (notes.isActive || startedAt - notes.lookedAt > IDLE_LOOK_MS) && this.#look(container, notes);
      if (ending) container.end(ending);
    }
    // By the clock, a fork bomb that slows this down would buy itself a longer rest.
    const { user, system } = process.cpuUsage(cpuBefore);
    this.#timer = setTimeout(() => this.#tick(), Math.max(TICK_MS, (REST_FACTOR * (user + system)) / 1000)).unref();
  }

  #look(container: Watched, notes: Notes): Ending | undefined {
    const { pid, limits, disk } = container;
    const usage = usageOf(pid);
    if (usage.memoryBytes > limits.memory_bytes && !notes.isBeingWeighed) void this.#weigh(container, notes, usage);
    if (usage.threads > limits.processes) return { cause: 'processes' };
    if (usage.running > MOST_RUNNING) demote(pid);
    const wasActive = notes.isActive;
    notes.isActive = container.isBusy || usage.holders.length > IDLE_PROCESSES || usage.running > 0;
    notes.lookedAt = Date.now();
    if (!wasActive && !notes.isActive) return undefined;
    // A write that fails for want of our disk must not look like the policy's mistake.
    if (this.#free.bytes < DISK_RESERVE_BYTES)
      return { cause: 'outage', problem: 'the disk that holds the workspaces is full' };
    const mayBeOver = disk.measuredBytes + disk.unmeasuredBytes > disk.allowedBytes;
    const isDue = mayBeOver || Date.now() - notes.measuredAt > DISK_LOOK_MS;
    if (isDue && !notes.isBeingMeasured) void this.#measure(container, notes);
    return undefined;
  }

  async #weigh(container: Watched, notes: Notes, usage: Usage): Promise<void> {
    notes.isBeingWeighed = true;
    const bytes = (await fairMemoryOf(usage)) || usage.memoryBytes;
    notes.isBeingWeighed = false;
    if (bytes > container.limits.memory_bytes) container.end({ cause: 'memory' });
  }

  async #measure(container: Watched, notes: Notes): Promise<void> {
    const { pid, limits, disk } = container;
    notes.isBeingMeasured = true;
    disk.measuredBytes = await this.#measuring(async () => {
      disk.unmeasuredBytes = 0;
      return this.#watched.has(container) ? (await diskUseOf(disk.dir)) + (await bytesOfDeletedFiles(pid)) : 0;
    });
    [notes.measuredAt, notes.isBeingMeasured] = [Date.now(), false];
    if (!this.#watched.has(container)) return;
    if (disk.measuredBytes > disk.allowedBytes) container.end({ cause: 'disk' });
    else if (disk.measuredBytes <= limits.disk_bytes) [disk.allowedBytes, disk.strikes] = [limits.disk_bytes, 0];
  }

  /** Counting a folder is slow and this is not, so it tells which folders are worth counting. */
  #growth(): number {
    const earlier = this.#free;
    try {
      const { bavail, bsize, ffree } = statfsSync(this.#dir);
      this.#free = { bytes: bavail * bsize, files: ffree };
    } catch {
      // The run's folder is being removed.
    }
    return Math.max(0, earlier.bytes - this.#free.bytes, BYTES_PER_FILE * (earlier.files - this.#free.files));
  }
}

/** Readies the disk of a container that filled it for another start. False if it keeps on filling it. */
export async function forgive(disk: Disk, limitBytes: number): Promise<boolean> {
  disk.measuredBytes = await diskUseOf(disk.dir);
  const isOver = disk.measuredBytes > limitBytes;
  disk.allowedBytes = isOver ? disk.measuredBytes + ROOM_TO_CLEAN_UP_BYTES : limitBytes;
  disk.strikes = isOver ? disk.strikes + 1 : 0;
  return disk.strikes < 3;
}
