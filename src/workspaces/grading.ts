// Grading happens in a new container, which gets the policy's work and none of what could alter the grader. Undoing a
// change is safer than spotting an attack: a replaced runner is simply not there.
import { posix } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { ancestorsOf } from './ancestors.ts';
import { type GradingRules, isCache, leadsToGrader, protectionOf } from './protection.ts';
import type { Change, PreparedImage, Snapshot } from './provider.ts';

/** Other episodes are served on this thread. */
const LONGEST_TURN_MS = 10;

/** `undone` names each thing that is left out, and not what lies below it. */
export async function changesToGrade(
  snapshot: Pick<Snapshot, 'changes' | 'read'>,
  image: Pick<PreparedImage, 'workdir' | 'env'>,
  rules: GradingRules,
): Promise<{ kept: Change[]; undone: string[] }> {
  const isProtected = protectionOf(image, rules);
  const dropped = new Set<Change>();
  const isBadLink = async ({ path }: Change) =>
    leadsToGrader(path, String(await snapshot.read('after', path, 4096)), image.workdir);
  let turnEnds = Date.now() + LONGEST_TURN_MS;
  for (const change of snapshot.changes) {
    if (isProtected(change) || (change.after === 'link' && (await isBadLink(change)))) dropped.add(change);
    if (Date.now() > turnEnds) turnEnds = await nextTurn().then(() => Date.now() + LONGEST_TURN_MS);
  }

  // A folder cannot go while something protected is in it.
  const holdsProtected = ancestorsOf([...dropped].filter(({ before }) => before));
  for (const change of snapshot.changes) {
    if (change.before === 'folder' && change.after !== 'folder' && holdsProtected.has(change.path)) dropped.add(change);
  }

  const holdsKept = ancestorsOf(snapshot.changes.filter((change) => !dropped.has(change)));
  const [kept, undone, missing]: [Change[], string[], Set<string>] = [[], [], new Set()];
  for (const change of snapshot.changes) {
    const { path, before, after } = change;
    const isInMissing = missing.has(posix.dirname(path));
    const isWayToKept = after === 'folder' && (before ?? 'folder') === 'folder' && holdsKept.has(path);
    if (!isInMissing && (isWayToKept || !dropped.has(change))) kept.push(change);
    else if (before !== 'folder' || !(after === 'folder' || holdsKept.has(path))) {
      missing.add(path);
      if (!isInMissing && !isCache(path)) undone.push(path);
    }
  }
  return { kept, undone };
}
