import { existsSync } from 'node:fs';
import { statfs } from 'node:fs/promises';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { sql } from 'kysely';
import type { BytesByKind, OwnerStorage, OwnerUse, StorageReport } from '../../contract/api/storage.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import { formatReference } from '../../contract/reference.ts';
import { dataCacheDir } from '../../contract/run-layout.ts';
import { capsulesDir } from '../../executors/capsule-use.ts';
import { bytesOfTree } from '../../files/tree-bytes.ts';
import { actsFor } from '../accounts/groups.ts';
import { quotaOf } from '../accounts/quotas.ts';
import { requireOwner } from '../accounts/users.ts';
import { now } from '../db/ordering.ts';
import { withRunSizes } from '../db/run-sizes.ts';
import type { Db, UserRow } from '../db/tables.ts';
import { detailsOf } from '../registry/artifacts.ts';
import { countUnmeasured, measureRuns } from '../registry/run-sizes.ts';
import { MEASURING_WAIT_MS } from '../registry/storage-quota.ts';
import { NO_BYTES, totalOf, usageOf } from '../registry/usage.ts';
import type { Services } from '../services/services.ts';
import { waitAtMost } from '../services/waiting.ts';
import { cacheFolders } from './caches.ts';

const LARGEST_RUNS = 20;

/** Caches may hold millions of files, so a report that cannot wait for the walk gives the one before. */
let shared: StorageReport['shared'] = null;
let walking: Promise<void> | undefined;

export async function storageReport(services: Services): Promise<StorageReport> {
  const { db, home, storageRoot } = services;
  walking ??= measureShared(services).finally(() => (walking = undefined));
  await waitAtMost(MEASURING_WAIT_MS, Promise.all([walking, measureRuns(services)]));
  const owners: OwnerUse[] = [];
  const by_kind = { ...NO_BYTES };
  for (const row of await db.selectFrom('users').selectAll().orderBy('name').execute()) {
    const use = await useOf(services, row);
    for (const kind of Object.keys(by_kind) as (keyof BytesByKind)[]) by_kind[kind] += use.by_kind[kind];
    owners.push(use);
    await setImmediate();
  }
  const disks = Object.entries({ state: home.shared, storage: storageRoot }).filter(([, path]) => existsSync(path));
  return {
    owners: owners.sort((a, b) => b.bytes - a.bytes),
    bytes: totalOf(by_kind),
    by_kind,
    unmeasured_runs: await countUnmeasured(db),
    shared,
    disks: await Promise.all(disks.map(([name, path]) => diskOf(name, path))),
  };
}

/** Names and sizes only, which is what an administrator needs to clear away what they may not read. */
export async function ownerStorage(services: Services, user: UserRow, owner = user.name): Promise<OwnerStorage> {
  const { db } = services;
  const row = await requireOwnerFor(db, user, owner);
  await waitAtMost(MEASURING_WAIT_MS, measureRuns(services, owner));
  const [versions, volumes, runs] = [
    await db.selectFrom('artifacts').selectAll().where('owner', '=', owner).where('removed_at', 'is', null).execute(),
    await db.selectFrom('volumes').selectAll().where('owner', '=', owner).where('removed_at', 'is', null).execute(),
    await withRunSizes(db)
      .selectFrom('runs')
      .select(['id', sql<number>`output_bytes + record_bytes`.as('bytes')])
      .where('owner', '=', owner)
      .where('output_bytes', 'is not', null)
      .orderBy('bytes', 'desc')
      .limit(LARGEST_RUNS)
      .execute(),
  ];
  const things: OwnerStorage['things'] = [
    ...versions.map((one) => ({ kind: one.kind, ref: formatReference(one), bytes: detailsOf(one).bytes })),
    ...volumes.map((one) => ({ kind: 'volume' as const, ref: formatReference(one), bytes: one.bytes })),
    ...runs.map(({ id, bytes }) => ({ kind: 'run' as const, ref: id, bytes })),
  ];
  return {
    ...(await useOf(services, row)),
    unmeasured_runs: await countUnmeasured(db, owner),
    things: things.sort((a, b) => b.bytes - a.bytes),
  };
}

/** The user themselves or one of their groups, or for an administrator anyone. */
export async function requireOwnerFor(db: Db, user: UserRow, owner: string): Promise<UserRow> {
  if (user.role === 'admin' || (await actsFor(db, user.name, owner))) return requireOwner(db, owner);
  throw new TrainplaneError(
    'forbidden',
    `"${owner}" is neither you nor one of your groups. Leave --user out, or ask an administrator.`,
  );
}

async function useOf({ db, settings }: Services, owner: UserRow): Promise<OwnerUse> {
  const by_kind = await usageOf(db, owner.name);
  const quota = quotaOf(owner, await settings.lastGood()).storage;
  return {
    owner: owner.name,
    kind: owner.kind,
    disabled: owner.disabled === 1,
    bytes: totalOf(by_kind),
    quota,
    by_kind,
  };
}

async function measureShared(services: Services): Promise<void> {
  const { home, storageRoot } = services;
  const { requirements, images } = cacheFolders(services);
  const places = {
    fingerprints: [home.prints],
    'unpacked datasets': [dataCacheDir(storageRoot)],
    "users' model caches": [join(storageRoot, 'caches')],
    requirements,
    images,
    runtimes: [home.runtimes],
    capsules: [capsulesDir(storageRoot)],
  };
  const folders = [];
  for (const [name, paths] of Object.entries(places))
    for (const path of paths) if (existsSync(path)) folders.push({ name, path, bytes: await bytesOfTree(path) });
  shared = { measured_at: now(), folders };
}

async function diskOf(name: string, path: string): Promise<StorageReport['disks'][number]> {
  const { bavail, blocks, bsize } = await statfs(path);
  return { name, path, free_bytes: bavail * bsize, total_bytes: blocks * bsize };
}
