import type { Owned, Transfer, TransferRequest } from '../../contract/api/ownership.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import { audit } from '../accounts/audit.ts';
import { requireOwner } from '../accounts/users.ts';
import { exclusively } from '../db/ordering.ts';
import { specOf } from '../db/specs.ts';
import type { Db } from '../db/tables.ts';
import { currentName } from '../registry/former-names.ts';
import { rowsNamed } from '../registry/removed.ts';
import { belongingsOf } from './belongings.ts';
import { checkEffects } from './transfer-effects.ts';

/** It changes rows and moves no file, so it happens whole or not at all, and running jobs keep their files. */
export function transferAll(
  db: Db,
  { actor, ...request }: TransferRequest & { actor: string; from: string },
): Promise<Transfer> {
  const { from, to, dry_run } = request;
  return exclusively(db, 'registry', async (tx) => {
    await requireCanReceive(tx, from, to);
    const belongings = await belongingsOf(tx, from);
    const { owns, runs } = belongings;
    await requireNoNamesakes(tx, [...owns, ...(await datasetsToCome(tx, from))], from, to);
    const transfer = { from, to, owns, runs, dry_run, warnings: await checkEffects(tx, belongings, request) };
    const removed: Owned[] = [];
    for (const thing of await removedNamesOf(tx, from, owns)) {
      if (!(await isTaken(tx, thing, from, to))) removed.push(thing);
      else
        transfer.warnings.push(
          `The removed ${thing.kind} ${from}/${thing.name} stays with ${from}, as ${to} has that name too.`,
        );
    }
    if (dry_run) return transfer;

    for (const thing of [...owns, ...removed]) await moveName(tx, thing, from, to);
    await tx.updateTable('runs').set({ owner: to }).where('owner', '=', from).execute();
    await tx.updateTable('shares').set({ owner: to }).where('kind', '=', 'run').where('owner', '=', from).execute();
    const names = owns.map(({ kind, name }) => `${kind} ${name}`);
    await audit(tx, actor, {
      action: 'transfer',
      subject: from,
      detail: `to ${to}: ${[`${runs} runs`, ...names].join(', ')}`,
    });
    return transfer;
  });
}

async function requireCanReceive(tx: Db, from: string, to: string): Promise<void> {
  await requireOwner(tx, from);
  if (from === to) throw new TrainplaneError('invalid_input', `That names ${from} twice. Name the new owner second.`);
  if ((await requireOwner(tx, to)).disabled)
    throw new TrainplaneError('wrong_state', `${to} is disabled. Name an active user, or a group.`);
}

/** The owner and the shares of a removed environment still decide who may read its past runs. */
async function removedNamesOf(tx: Db, owner: string, owns: Owned[]): Promise<Owned[]> {
  const names = await tx
    .selectFrom('artifacts')
    .select(['kind', 'name'])
    .distinct()
    .where('owner', '=', owner)
    .where('kind', '=', 'environment')
    .execute();
  return names.filter(({ kind, name }) => !owns.some((one) => one.kind === kind && one.name === name));
}

/** A live run publishes its output dataset under whoever owns the run by then. */
async function datasetsToCome(tx: Db, owner: string): Promise<Owned[]> {
  const live = await tx
    .selectFrom('runs')
    .selectAll()
    .where('owner', '=', owner)
    .where('ended_at', 'is', null)
    .execute();
  return live.flatMap((run) => specOf(run).output_dataset ?? []).map(({ name }) => ({ kind: 'dataset', name }));
}

/**
 * Nothing is renamed, since jobs find datasets and volumes by their names, and a manifest finds its owner's rubric
 * and harness by theirs.
 */
async function requireNoNamesakes(tx: Db, owns: Owned[], from: string, to: string): Promise<void> {
  const taken = new Set<string>();
  for (const thing of owns) if (await isTaken(tx, thing, from, to)) taken.add(`the ${thing.kind} ${thing.name}`);
  if (taken.size === 0) return;
  const members = (await requireOwner(tx, to)).kind === 'group' ? '<members>' : to;
  throw new TrainplaneError(
    'name_conflict',
    `${to} has, or once had, the same names as ${from} for ${[...taken].join(', ')}. Nothing was transferred. ` +
      `Remove ${from}'s, or transfer to a new group: "tp admin group-add <group> ${members}", then "tp admin transfer ${from} <group>".`,
  );
}

/** A removed version and a former name keep their names taken, unless that name leads to this very thing. */
async function isTaken(tx: Db, { kind, name }: Owned, from: string, to: string): Promise<boolean> {
  const { owner } = await currentName(tx, { kind, owner: to, name });
  if (owner !== to) return owner !== from;
  return (await rowsNamed(tx, { kind, owner, name })).length > 0;
}

async function moveName(tx: Db, { kind, name }: Owned, from: string, to: string): Promise<void> {
  const [before, after] = [
    { kind, owner: from, name },
    { kind, owner: to, name },
  ];
  if (kind === 'volume')
    await tx
      .updateTable('volumes')
      .set({ owner: to })
      .where((row) => row.and({ owner: from, name }))
      .execute();
  else
    await tx
      .updateTable('artifacts')
      .set({ owner: to })
      .where((row) => row.and({ ...before, kind }))
      .execute();
  await tx
    .deleteFrom('shares')
    .where((row) => row.or([row.and(after), row.and({ ...before, grantee: to })]))
    .execute();
  await tx
    .updateTable('shares')
    .set({ owner: to })
    .where((row) => row.and(before))
    .execute();
  await tx
    .deleteFrom('former_names')
    .where((row) => row.and(after))
    .execute();
  await tx
    .updateTable('former_names')
    .set({ new_owner: to })
    .where((row) => row.and({ kind, name, new_owner: from }))
    .execute();
  await tx
    .insertInto('former_names')
    .values({ ...before, new_owner: to })
    .execute();
}
