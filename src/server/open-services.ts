import { randomBytes } from 'node:crypto';
import { EventEmitter } from 'node:events';
import { mkdirSync } from 'node:fs';
import { Executors } from '../executors/executors.ts';
import type { HomeLayout } from '../files/home.ts';
import { resolveLinks } from '../files/paths.ts';
import { removeTree } from '../files/trees.ts';
import { ensureFirstAdmin } from './accounts/first-admin.ts';
import { loadSecretKey } from './accounts/secrets.ts';
import { migrate } from './db/migrate.ts';
import type { Db } from './db/tables.ts';
import { Machine } from './machine.ts';
import type { Services } from './services.ts';
import { SettingsSource } from './settings/settings.ts';

export async function openServices(home: HomeLayout, db: Db, env: NodeJS.ProcessEnv): Promise<Services> {
  const settings = new SettingsSource(home.settings, env);
  const { storage_root, admin_user } = await settings.current();
  const storageRoot = resolveLinks(storage_root ?? home.storage);
  mkdirSync(storageRoot, { recursive: true, mode: 0o700 });
  await removeTree(home.incoming);
  await migrate(db);
  await ensureFirstAdmin(db, home.localToken, admin_user);
  return {
    db,
    home,
    storageRoot,
    settings,
    machine: new Machine([home.home, storageRoot], home.sandboxImages),
    executors: new Executors({ localRuns: home.runs, storageRoot, logFile: home.log }),
    secretKey: loadSecretKey(home.secretKey),
    localKey: randomBytes(24).toString('hex'),
    runChanges: new EventEmitter().setMaxListeners(0),
  };
}
