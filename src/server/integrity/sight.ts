import { ownersFor } from '../accounts/groups.ts';
import { EVERYONE } from '../accounts/users.ts';
import type { Db, UserRow } from '../db/tables.ts';
import { currentName } from '../registry/former-names.ts';
import { granteesOf, type Shared } from '../registry/shares.ts';

/** Whether the reader of a report may see something. A lineage reaches further than what was shared with them. */
export type Sight = (thing: Shared) => Promise<boolean>;

/** It remembers its answers, so make one for each request. */
export function sightOf(db: Db, user: UserRow): Sight {
  const answers = new Map<string, boolean>();
  return async (thing) => {
    if (thing.kind === 'run' && user.role === 'admin') return true;
    const key = `${thing.kind} ${thing.owner}/${thing.name}@${thing.version}`;
    const answer = answers.get(key) ?? (await maySee(db, user.name, thing));
    answers.set(key, answer);
    return answer;
  };
}

async function maySee(db: Db, user: string, named: Shared): Promise<boolean> {
  const thing = await asOwnedNow(db, named);
  const names = [...(await ownersFor(db, user)), EVERYONE];
  return names.includes(thing.owner) || (await granteesOf(db, thing)).shared_with.some((one) => names.includes(one));
}

/** A lineage gives a run's submitter as its owner. */
async function asOwnedNow(db: Db, thing: Shared): Promise<Shared> {
  if (thing.kind !== 'run') return currentName(db, thing);
  return { ...thing, ...(await db.selectFrom('runs').select('owner').where('id', '=', thing.name).executeTakeFirst()) };
}
