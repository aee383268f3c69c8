import { EVERYONE } from '../accounts/users.ts';
import type { Db, UserRow } from '../db/tables.ts';
import { granteesOf, type Shared } from '../registry/shares.ts';

/** Whether the reader of a report may see something. A lineage reaches further than what was shared with them. */
export type Sight = (thing: Shared) => Promise<boolean>;

/** It remembers its answers, so make one for each request. */
export function sightOf(db: Db, user: UserRow): Sight {
  const answers = new Map<string, boolean>();
  return async (thing) => {
    if (thing.owner === user.name || (thing.kind === 'run' && user.role === 'admin')) return true;
    const key = `${thing.kind} ${thing.owner}/${thing.name}`;
    const isShared =
      answers.get(key) ??
      (await granteesOf(db, thing)).shared_with.some((one) => one === user.name || one === EVERYONE);
    answers.set(key, isShared);
    return isShared;
  };
}
