// The process behind `tp server backup|restore|compact`. It opens the database itself, so it needs no server.
import { mkdirSync } from 'node:fs';
import { messageOf, TrainplaneError } from '../../contract/errors.ts';
import { homeLayout } from '../../installation/home.ts';
import { openDatabase } from '../db/open.ts';
import { takeProcessLock } from '../db/sqlite.ts';
import type { Settings } from '../settings/schema.ts';
import { SettingsSource } from '../settings/settings.ts';
import { backUp } from './back-up.ts';
import { compact } from './compact.ts';
import { restore } from './restore.ts';

const [verb, file = ''] = process.argv.slice(2);
const home = homeLayout();
const tell = (event: object) => process.send?.(event, () => process.exit());

// A backup holds the eval tasks and the key to users' secrets, and unpacking keeps no file's own mode.
process.umask(0o077);

void main();

async function main(): Promise<void> {
  try {
    mkdirSync(home.state, { recursive: true, mode: 0o700 });
    const lock = verb === 'backup' || takeProcessLock(home.lock);
    if (!lock) throw new TrainplaneError('wrong_state', 'The server is running. Run "tp server stop" first.');
    const settings = await new SettingsSource(home.settings, process.env).current();
    // The lock is named here so that it stays reachable until the work is done.
    tell({ summary: await carryOut(settings).finally(() => lock) });
  } catch (error) {
    tell({ error: { code: error instanceof TrainplaneError ? error.code : 'failed', message: messageOf(error) } });
  }
}

async function carryOut(settings: Settings): Promise<object> {
  if (verb === 'compact') return compact(home, settings);
  const db = await openDatabase(home, settings.database_url);
  return (verb === 'backup' ? backUp : restore)(db, home, settings, file).finally(() => db.destroy());
}
