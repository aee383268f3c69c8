import type { EventEmitter } from 'node:events';
import type { Executors } from '../../executors/catalog/executors.ts';
import type { HomeLayout } from '../../installation/home.ts';
import type { Db } from '../db/tables.ts';
import type { Presence } from '../replicas/presence.ts';
import type { SettingsSource } from '../settings/settings.ts';
import type { Machine } from './machine.ts';

/** What the server's features share. */
export interface Services {
  db: Db;
  home: HomeLayout;
  storageRoot: string;
  settings: SettingsSource;
  machine: Machine;
  presence: Presence;
  executors: Executors;
  /** Encrypts users' secrets. */
  secretKey: Buffer;
  /** See `ServerAddress.localKey`. */
  localKey: string;
  /** Emits a run's id when it has more log or another state. Only a hint: listeners also look again on a timer. */
  runChanges: EventEmitter;
}
