import type { ErrorCode } from '../contract/errors.ts';
import { readJsonFile } from '../files/json-file.ts';
import { isAlive, type ProcessIdentity } from './process-table.ts';

/** What a server writes in its state directory once it listens. */
export interface ServerAddress extends ProcessIdentity {
  url: string;
  version: string;
  /** Whoever can read this runs as the server's own account, and may name folders of this machine in a submission. */
  localKey: string;
}

/** What a starting server tells the command that started it. `taken`: another has the state directory. */
export type ServerEvent = { type: 'ready' | 'taken' } | { type: 'failed'; code: ErrorCode; message: string };

/** Undefined unless that very process is alive: a dead server's port may be anyone's, and must be sent no token. */
export function readLiveAddress(addressFile: string): ServerAddress | undefined {
  const address = readJsonFile<ServerAddress>(addressFile);
  return address && isAlive(address) ? address : undefined;
}
