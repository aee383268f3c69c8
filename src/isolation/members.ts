import { setTimeout as sleep } from 'node:timers/promises';
import type { ProcessIdentity } from './process-table.ts';
import { hasVariable, isAlive, listProcesses, type ProcessInfo, signalProcess } from './process-table.ts';

/** With no pid namespace, this variable is what ties a daemonised process to its tree. */
export const TAG_VARIABLE = 'TRAINPLANE_TREE';

/** The processes that `isRoot` picks and all their descendants, parents first. */
export function withDescendants(isRoot: (candidate: ProcessInfo) => boolean): ProcessInfo[] {
  const all = listProcesses();
  const members = new Set(all.filter(isRoot));
  for (const member of members) {
    for (const candidate of all) if (candidate.parent === member.pid) members.add(candidate);
  }
  return [...members];
}

export function isTagged({ pid }: ProcessInfo, tagPrefix: string): boolean {
  return hasVariable(pid, `${TAG_VARIABLE}=${tagPrefix}`);
}

/** Resolves only once every member is gone, so that what they held may be given to another job. */
export async function killAll(listMembers: () => ProcessInfo[]): Promise<void> {
  for (let members = listMembers(); members.length > 0; members = listMembers()) {
    for (const member of members) signalProcess(member, 'SIGKILL');
    while (members.some(isAlive)) await sleep(5);
  }
}

/** Ends what a supervisor left behind when it died: unconfined trees by their tag, and any by their `anchors`. */
export function killOrphans(tag: string, anchors: ProcessIdentity[] = []): Promise<void> {
  const isAnchor = ({ pid, startedAt }: ProcessInfo) =>
    anchors.some((one) => one.pid === pid && one.startedAt === startedAt);
  return killAll(() => withDescendants((candidate) => isAnchor(candidate) || isTagged(candidate, `${tag}:`)));
}
