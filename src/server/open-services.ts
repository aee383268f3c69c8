import { randomBytes } from 'node:crypto';
import { EventEmitter } from 'node:events';
import { Executors } from '../executors/catalog/executors.ts';
import { removeTree } from '../files/trees.ts';
import type { HomeLayout } from '../installation/home.ts';
import { ensureFirstAdmin } from './accounts/first-admin.ts';
import { loadSecretKey } from './accounts/sealing.ts';
import { migrate } from './db/migrate.ts';
import { openDatabase } from './db/open.ts';
import { exclusively } from './db/ordering.ts';
import { confirmMembership, joinDeployment } from './replicas/deployment.ts';
import { alone, PostgresPresence } from './replicas/presence.ts';
import { Machine } from './services/machine.ts';
import type { Services } from './services/services.ts';
import { SettingsSource } from './settings/settings.ts';

export async function openServices(own: HomeLayout, env: NodeJS.ProcessEnv): Promise<Services> {
  const settings = new SettingsSource(own.settings, env);
  const current = await settings.current();
  const db = await openDatabase(own, current.database_url);
  await migrate(db);
  const { home, storageRoot, replicaId, secretKey } = await exclusively(db, 'deployment', async (tx) => {
    const membership = await joinDeployment(tx, own, current);
    await ensureFirstAdmin(tx, own.localToken, current.admin_user);
    return { ...membership, secretKey: loadSecretKey(membership.home.secretKey) };
  });
  confirmMembership(own);
  await removeTree(home.incoming);
  const presence = current.database_url ? new PostgresPresence(replicaId, db, current.database_url) : alone(replicaId);
  return {
    db,
    home,
    storageRoot,
    settings,
    machine: new Machine([home.home, home.shared, storageRoot], home.sandboxImages),
    executors: new Executors({ localRuns: home.runs, storageRoot, logFile: home.log }),
    secretKey,
    presence,
    localKey: randomBytes(24).toString('hex'),
    runChanges: new EventEmitter().setMaxListeners(0),
  };
}
