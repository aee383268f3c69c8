import { userInfo } from 'node:os';
import { toName } from '../../contract/reference.ts';
import { readJsonFile, writeJsonFile } from '../../files/json-file.ts';
import type { Db } from '../db/tables.ts';
import { findCredential, hashOf, issueToken } from './tokens.ts';
import { addUser, isActiveAdmin, listUsers } from './users.ts';

/** Whoever can read the state directory is an administrator anyway, so a token for that is always kept there. */
export async function ensureFirstAdmin(db: Db, tokenFile: string, name: string = loginName()): Promise<void> {
  const saved = readJsonFile<{ token: string }>(tokenFile);
  const credential = saved && (await findCredential(db, hashOf(saved.token)));
  if (credential && isActiveAdmin(credential.user)) return;
  const admin = (await listUsers(db)).find(isActiveAdmin)?.name;
  if (!admin) await addUser(db, name, 'admin');
  const { token } = await issueToken(db, admin ?? name, 'this machine');
  writeJsonFile(tokenFile, { token });
}

function loginName(): string {
  try {
    return toName(userInfo().username, 'admin');
  } catch {
    // In a container the uid often has no name.
    return 'admin';
  }
}
