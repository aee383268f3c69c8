// What a container's processes use. There are no cgroups to ask, since a workspace must need no privilege.
import { readdirSync, readFileSync } from 'node:fs';
import { readdir, readFile, stat } from 'node:fs/promises';
import { setPriority } from 'node:os';

export interface Usage {
  /** For each process, the folder of /proc that shows its memory. */
  holders: string[];
  threads: number;
  running: number;
  /** A page that several share counts for each. */
  memoryBytes: number;
}

/** The container's own /proc, as this machine reaches it. */
const procOf = (init: number) => `/proc/${init}/root/proc`;

/** Parents come first. */
export function descendantsOf(pid: number): number[] {
  const found = new Set([pid]);
  for (const parent of found) {
    for (const thread of numbersIn(`/proc/${parent}/task`)) {
      for (const child of read(`/proc/${parent}/task/${thread}/children`).match(/\d+/g) ?? []) found.add(Number(child));
    }
  }
  return [...found].slice(1);
}

export function usageOf(init: number): Usage {
  const usage: Usage = { holders: [], threads: 0, running: 0, memoryBytes: 0 };
  for (const pid of numbersIn(procOf(init))) {
    let holder = `${procOf(init)}/${pid}`;
    let status = read(`${holder}/status`);
    // Once its first thread has ended, a process shows its memory only under the others.
    if (!status.includes('RssAnon')) {
      holder += `/task/${numbersIn(`${holder}/task`).at(-1)}`;
      status = read(`${holder}/status`);
    }
    usage.holders.push(holder);
    usage.threads += sumOf(status, /^Threads:\s+(\d+)/gm);
    usage.running += Number(status.includes('\nState:\tR'));
    usage.memoryBytes += 1024 * sumOf(status, /^(?:RssAnon|RssShmem|VmSwap|VmPTE):\s+(\d+)/gm);
  }
  return usage;
}

/** Forked processes share pages, and this divides those among them. It is slow, and gives 0 if they cannot be read. */
export async function fairMemoryOf({ holders }: Usage): Promise<number> {
  const shares = await Promise.all(
    holders.map((holder) => readFile(`${holder}/smaps_rollup`, 'latin1').catch(() => '')),
  );
  return 1024 * sumOf(shares.join(''), /^(?:Pss_Anon|Pss_Shmem|SwapPss):\s+(\d+)/gm);
}

export function machinesOomKills(): number {
  return sumOf(read('/proc/vmstat'), /^oom_kill (\d+)/gm);
}

/** Files that were deleted while open still take disk, and no listing shows them. */
export async function bytesOfDeletedFiles(init: number): Promise<number> {
  const sizes = new Map<number, number>();
  for (const pid of numbersIn(procOf(init))) {
    const folder = `${procOf(init)}/${pid}/fd`;
    for (const descriptor of await readdir(folder).catch(() => [])) {
      const info = await stat(`${folder}/${descriptor}`).catch(() => undefined);
      if (info?.isFile() && info.nlink === 0) sizes.set(info.ino, 512 * info.blocks);
    }
  }
  return [...sizes.values()].reduce((sum, size) => sum + size, 0);
}

/** Leaves these processes only the CPU time that nobody else wants. */
export function demote(init: number): void {
  for (const pid of descendantsOf(init)) {
    try {
      setPriority(pid, 19);
    } catch {
      // It has ended.
    }
  }
}

function sumOf(text: string, pattern: RegExp): number {
  return [...text.matchAll(pattern)].reduce((sum, [, amount]) => sum + Number(amount), 0);
}

function numbersIn(folder: string): string[] {
  try {
    return readdirSync(folder).filter((name) => /^\d+$/.test(name));
  } catch {
    return [];
  }
}

function read(file: string): string {
  try {
    return readFileSync(file, 'latin1');
  } catch {
    return '';
  }
}
