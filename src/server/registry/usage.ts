import type { BytesByKind } from '../../contract/api/storage.ts';
import { withRunSizes } from '../db/run-sizes.ts';
import type { Db } from '../db/tables.ts';
import { detailsOf } from './artifacts.ts';

export const NO_BYTES: Readonly<BytesByKind> = {
  environments: 0,
  datasets: 0,
  plugins: 0,
  rubrics: 0,
  volumes: 0,
  run_outputs: 0,
  run_records: 0,
  packages: 0,
};

export function totalOf(use: BytesByKind): number {
  return Object.values(use).reduce((sum, bytes) => sum + bytes, 0);
}

/** What a user or a group keeps. Versions with the same files are stored once, and so count once. */
export async function usageOf(db: Db, owner: string): Promise<BytesByKind> {
  const use = { ...NO_BYTES };
  const versions = await db
    .selectFrom('artifacts')
    .select(['kind', 'digest', 'details'])
    .where('owner', '=', owner)
    .where('removed_at', 'is', null)
    .execute();
  for (const row of new Map(versions.map((one) => [one.kind + one.digest, one])).values())
    use[`${row.kind}s`] += detailsOf(row).bytes;
  for (const { bytes } of await db.selectFrom('volumes').select('bytes').where('owner', '=', owner).execute())
    use.volumes += bytes;

  const runs = withRunSizes(db).selectFrom('runs');
  const { outputs, records } = await runs
    .select(({ fn }) => [fn.sum('output_bytes').as('outputs'), fn.sum('record_bytes').as('records')])
    .where('owner', '=', owner)
    .where('output_bytes', 'is not', null)
    .executeTakeFirstOrThrow();
  const distinctPackages = runs
    .select(({ fn }) => fn.max('package_bytes').as('bytes'))
    .where('submitter', '=', owner)
    .where('package_digest', 'is not', null)
    .groupBy('package_digest');
  const { packages } = await db
    .selectFrom(distinctPackages.as('kept'))
    .select(({ fn }) => fn.sum('bytes').as('packages'))
    .executeTakeFirstOrThrow();
  return { ...use, run_outputs: Number(outputs), run_records: Number(records), packages: Number(packages) };
}
