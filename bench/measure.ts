import { readFileSync } from 'node:fs';
import { withDescendants } from '../src/isolation/members.ts';
import { resourceUse } from '../src/isolation/process-table.ts';

export interface Finding {
  work: string;
  unit: string;
  ours: number;
  /** With one, the target is on the ratio of ours to the peer's. */
  peer?: [name: string, value: number];
  target?: ['at most' | 'at least', number];
}

/** Each contestant's figures, round by round. They take turns, so that other load on the machine weighs on all alike. */
export async function inTurns<Name extends string, Figure>(
  rounds: number,
  contestants: Record<Name, () => Promise<Figure>>,
): Promise<Record<Name, Figure[]>> {
  const names = Object.keys(contestants) as Name[];
  const figures = Object.fromEntries(names.map((name) => [name, [] as Figure[]])) as Record<Name, Figure[]>;
  for (const name of names) await contestants[name]();
  for (let round = 0; round < rounds; round++) {
    for (const name of names) figures[name].push(await contestants[name]());
  }
  return figures;
}

export function median(values: number[]): number {
  return values.toSorted((a, b) => a - b)[values.length >> 1] ?? Number.NaN;
}

export async function timeMs(work: () => Promise<unknown>): Promise<number> {
  const started = performance.now();
  await work();
  return performance.now() - started;
}

export function familyOf(root: number): number[] {
  return withDescendants(({ pid }) => pid === root).map(({ pid }) => pid);
}

/** User and system time of these processes, with all their threads and the children that they have reaped. */
export function cpuMsOf(pids: number[]): number {
  return pids.reduce((sum, pid) => sum + (resourceUse(pid)?.cpuSeconds ?? 0) * 1000, 0);
}

export function peakMegabytesOf(pid: number): number {
  return (Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]) * 1024) / 1e6;
}

/** A page that processes share counts once among them. Page tables count too, as each fork has its own. */
export function bytesOf(pid: number): number {
  const field = (file: string, name: string) =>
    Number(new RegExp(`^${name}:\\s*(\\d+)`, 'm').exec(readFileSync(`/proc/${pid}/${file}`, 'utf8'))?.[1]);
  return 1024 * (field('smaps_rollup', 'Pss') + field('status', 'VmPTE'));
}

export function formatFindings(findings: Finding[]): string {
  const figure = (value: number) => Number(value.toPrecision(3)).toLocaleString('en', { maximumFractionDigits: 4 });
  const rows = findings.map(({ work, unit, ours, peer, target }) => {
    const judged = peer ? ours / peer[1] : ours;
    const isMet = target && (target[0] === 'at most' ? judged <= target[1] : judged >= target[1]);
    return [
      work,
      `${figure(ours)} ${unit}`,
      peer ? `${peer[0]}: ${figure(peer[1])}` : '',
      peer ? `${figure(judged)}x` : '',
      target ? `${target[0]} ${figure(target[1])}${peer ? 'x' : ''}${isMet ? '' : ': **missed**'}` : '',
    ];
  });
  const table = [['work', 'Trainplane', 'peer', 'ratio', 'target'], Array(5).fill('---'), ...rows];
  return table.map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}
