import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';

export interface ProcessInfo {
  pid: number;
  parent: number;
  group: number;
  /** Tells a process from a later one with the same pid. */
  startedAt: string;
}

/** Names one process for good, even after its pid is reused. */
export type ProcessIdentity = Pick<ProcessInfo, 'pid' | 'startedAt'>;

const TICKS_PER_SECOND = 100;
const HAS_PROC = existsSync('/proc/self/stat');
const BOOT_ID = readProc('sys/kernel/random/boot_id')?.trim() ?? '';

/** Every live process. Zombies hold nothing, and are left out. */
export function listProcesses(): ProcessInfo[] {
  if (!HAS_PROC) return askPs(['-A']);
  return readdirSync('/proc').flatMap((name) => (/^\d+$/.test(name) ? (findProcess(Number(name)) ?? []) : []));
}

export function findProcess(pid: number): ProcessInfo | undefined {
  if (!HAS_PROC) return askPs(['-p', String(pid)])[0];
  const [state, parent, group, ...rest] = statFields(pid) ?? [];
  if (!state || state === 'Z' || state === 'X') return undefined;
  return { pid, parent: Number(parent), group: Number(group), startedAt: `${BOOT_ID}:${rest[16]}` };
}

export function identify(pid: number): ProcessIdentity {
  return { pid, startedAt: findProcess(pid)?.startedAt ?? 'gone' };
}

export function isAlive({ pid, startedAt }: ProcessIdentity): boolean {
  return findProcess(pid)?.startedAt === startedAt;
}

/** Does nothing if the process is gone. */
export function signalProcess(target: ProcessIdentity, signal: NodeJS.Signals): void {
  try {
    if (isAlive(target)) process.kill(target.pid, signal);
  } catch {
    // It ended between the check and the signal.
  }
}

/** What a process and the children that it has reaped have used. Undefined where there is no /proc. */
export function resourceUse(pid: number): { cpuSeconds: number; residentBytes: number } | undefined {
  const fields = statFields(pid);
  if (!fields) return undefined;
  const ticks = fields.slice(11, 15).reduce((sum, field) => sum + Number(field), 0);
  const residentKib = /^VmRSS:\s+(\d+)/m.exec(readProc(`${pid}/status`) ?? '')?.[1] ?? 0;
  return { cpuSeconds: ticks / TICKS_PER_SECOND, residentBytes: Number(residentKib) * 1024 };
}

/** Whether it only passes on what a pipe brings it, and so ends by itself when that closes. */
export function isOutputFilter(pid: number): boolean {
  if (!/^(tee|cat|grep|sed|[gm]?awk|ts|tr|cut|tail|gzip)\n$/.test(readProc(`${pid}/comm`) ?? '')) return false;
  try {
    return readlinkSync(`/proc/${pid}/fd/0`).startsWith('pipe:');
  } catch {
    return false;
  }
}

/** Undefined where there is no /proc. */
export function findByArguments(last: string[]): ProcessInfo | undefined {
  const ending = `\0${last.join('\0')}\0`;
  return listProcesses().find(({ pid }) => commandLineOf(pid)?.endsWith(ending));
}

/** Each argument ends with "\0". Undefined if the process cannot be seen. */
export function commandLineOf(pid: number): string | undefined {
  return readProc(`${pid}/cmdline`, 'utf8');
}

export function hasVariable(pid: number, prefix: string): boolean {
  return `\0${readProc(`${pid}/environ`)}`.includes(`\0${prefix}`);
}

/** The fields after the program's name, which comes in brackets and may itself hold spaces and brackets. */
function statFields(pid: number): string[] | undefined {
  const stat = readProc(`${pid}/stat`);
  return stat?.slice(stat.lastIndexOf(')') + 2).split(' ');
}

function readProc(path: string, encoding: BufferEncoding = 'latin1'): string | undefined {
  try {
    return readFileSync(`/proc/${path}`, encoding);
  } catch {
    return undefined;
  }
}

function askPs(selection: string[]): ProcessInfo[] {
  let table: string;
  try {
    const options = { encoding: 'utf8', env: { PATH: '/bin:/usr/bin', LC_ALL: 'C', TZ: 'UTC' } } as const;
    table = execFileSync('ps', [...selection, '-o', 'pid=,ppid=,pgid=,state=,lstart='], options);
  } catch {
    return [];
  }
  return table.split('\n').flatMap((line) => {
    const [pid, parent, group, state, ...startedAt] = line.trim().split(/\s+/);
    if (!state || state.startsWith('Z')) return [];
    return { pid: Number(pid), parent: Number(parent), group: Number(group), startedAt: startedAt.join(' ') };
  });
}
