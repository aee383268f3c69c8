import type { RemovableKind } from '../../../src/contract/api/storage.ts';
import { withDatabase } from './database.ts';
import type { Deployment } from './deployment.ts';

/** Leaves the rows of one unshared thing as a transfer does, without moving all else that its owner has. */
export async function renameOwner(site: Deployment, kind: RemovableKind, ref: string, to: string): Promise<void> {
  const [owner = '', name = ''] = ref.split('/');
  await withDatabase(site, async (db) => {
    const table = kind === 'volume' ? 'volumes' : 'artifacts';
    await db.updateTable(table).set({ owner: to }).where('owner', '=', owner).where('name', '=', name).execute();
    await db.insertInto('former_names').values({ kind, owner, name, new_owner: to }).execute();
  });
}
