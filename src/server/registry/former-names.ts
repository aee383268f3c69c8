// A transfer changes the owner in a thing's name, and stored specs, manifests and users' scripts still hold the old one.

import { TrainplaneError } from '../../contract/errors.ts';
import { environmentNamed } from '../../contract/mix.ts';
import { parseReference } from '../../contract/reference.ts';
import { requireOwner } from '../accounts/users.ts';
import type { Db, Tables } from '../db/tables.ts';

type Named = Pick<Tables['former_names'], 'kind' | 'owner' | 'name'>;

/** The thing, with the owner that it has now. */
export async function currentName<Thing extends Named>(db: Db, thing: Thing): Promise<Thing> {
  const { kind, owner, name } = thing;
  const moved = await db
    .selectFrom('former_names')
    .select('new_owner as owner')
    .where((row) => row.and({ kind, owner, name }))
    .executeTakeFirst();
  return { ...thing, ...moved };
}

/** Who owns a spec's environment now. */
export async function currentOwner(db: Db, { owner, name }: Omit<Named, 'kind'>): Promise<string> {
  return (await currentName(db, { kind: 'environment', owner, name })).owner;
}

/** The one of a run's environments that `text` names, by any name that it has had. */
export async function environmentKnownAs<One extends Omit<Named, 'kind'> & { version: string }>(
  db: Db,
  text: string,
  environments: One[],
): Promise<One> {
  const { owner, name, version } = parseReference(text);
  const wanted = owner && (await currentOwner(db, { owner, name }));
  for (const one of environments.filter((other) => other.name === name && other.version === (version ?? other.version)))
    if (one.owner !== owner && wanted === (await currentOwner(db, one))) return one;
  return environmentNamed(text, environments);
}

/** Anything new under a former name would take over the references to what was transferred. */
export async function requireNameNotTransferred(db: Db, thing: Named): Promise<void> {
  const { kind, owner, name } = await currentName(db, thing);
  if (owner === thing.owner) return;
  const isGroup = (await requireOwner(db, owner)).kind === 'group';
  throw new TrainplaneError(
    'name_conflict',
    `The ${kind} ${thing.owner}/${name} was transferred, and that name still leads to ${owner}/${name}. ` +
      `Choose another name.${isGroup ? ` A member of ${owner} can push to it with --owner ${owner}.` : ''}`,
  );
}
