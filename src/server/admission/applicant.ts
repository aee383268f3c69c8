import type { Db, UserRow } from '../db/tables.ts';
import type { Services } from '../services/services.ts';
import type { Settings } from '../settings/schema.ts';

/** Who asks for a run, and of which deployment. The settings are read once, so that every rule sees the same. */
export interface Applicant {
  services: Services;
  db: Db;
  user: UserRow;
  settings: Settings;
  /** A draft adds what the user should know of its choices. */
  warnings: string[];
}
