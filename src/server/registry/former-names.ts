// A transfer renames things, and stored specs, manifests and users' scripts still hold the old names.
import { TrainplaneError } from '../../contract/errors.ts';
import type { Db, Tables } from '../db/tables.ts';

type Named = Pick<Tables['former_names'], 'kind' | 'owner' | 'name'>;

/** The thing, with the owner and the name that it has now. */
export async function currentName<Thing extends Named>(db: Db, thing: Thing): Promise<Thing> {
  const { kind, owner, name } = thing;
  const moved = await db
    .selectFrom('former_names')
    .select(['new_owner as owner', 'new_name as name'])
    .where((row) => row.and({ kind, owner, name }))
    .executeTakeFirst();
  return { ...thing, ...moved };
}

/** Anything new under a former name would take over the references to what was transferred. */
export async function requireNameNotTransferred(db: Db, thing: Named): Promise<void> {
  const { owner, name } = await currentName(db, thing);
  if (owner === thing.owner && name === thing.name) return;
  throw new TrainplaneError(
    'name_conflict',
    `The ${thing.kind} ${thing.owner}/${thing.name} was transferred, and that name still leads to ${owner}/${name}. ` +
      `Choose another name, or push it as ${owner}.`,
  );
}
