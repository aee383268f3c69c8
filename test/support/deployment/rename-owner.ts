import type { RemovableKind } from '../../../src/contract/api/storage.ts';
import { withDatabase } from './database.ts';
import type { Deployment } from './deployment.ts';

/** Leaves the rows of one unshared thing as a transfer does, without moving all else that its owner has. */
export async function renameOwner(site: Deployment, kind: RemovableKind, ref: string, to: string): Promise<void> {
  const [owner = '', name = ''] = ref.split('/');
  await withDatabase(site, async (db) => {
    const table = kind === 'volume' ? 'volumes' : 'artifacts';
    await db.updateTable(table).set({ owner: to }).where('owner', '=', owner).where('name', '=', name).execute();
    const columns = (await db.introspection.getTables()).find((one) => one.name === 'former_names')?.columns ?? [];
    const row = { kind, owner, name, new_owner: to, new_name: name };
    const values = Object.fromEntries(columns.map((column) => [column.name, row[column.name as keyof typeof row]]));
    await db
      .insertInto('former_names')
      .values(values as typeof row)
      .execute();
  });
}
