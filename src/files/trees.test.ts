import { spawnSync } from 'node:child_process';
import { chmodSync, existsSync, mkdirSync, mkdtempSync, readdirSync, statSync, symlinkSync, utimesSync } from 'node:fs';
import { basename, join } from 'node:path';
import { expect, test } from 'vitest';
import { ordinaryUser } from '../../test/support/deployment/ordinary-user.ts';
import { folderOf } from '../../test/support/files.ts';
import { temporaryPrefix } from './abandoned-folders.ts';
import { chownTree, removeTree, withTemporaryFolder } from './trees.ts';

test('a temporary folder clears away those of dead processes, and no other', async () => {
  const parent = folderOf();
  const live = basename(mkdtempSync(temporaryPrefix(parent)));
  const dead = live.replace(`-${process.pid}-`, `-${spawnSync('true').pid}-`);
  const [elsewhere = '', longAgo = ''] = ['0', '1'].map((digit) => dead.replace(/[0-9a-f]{12}/, digit.repeat(12)));
  for (const name of [dead, elsewhere, longAgo, 'trainplane-notes'])
    mkdirSync(join(parent, name, 'a'), { recursive: true });
  for (const name of [longAgo, 'trainplane-notes']) utimesSync(join(parent, name), 0, 0);
  await withTemporaryFolder(parent, async () => {});
  expect(readdirSync(parent).sort()).toEqual([live, elsewhere, 'trainplane-notes'].sort());
});

test('a read-only folder among many others does not stop a removal', async () => {
  const others = Array.from({ length: 300 }, (_, n) => [`tree/${n % 30}/${'deep/'.repeat(n % 7)}${n}/file`, '']);
  const dir = folderOf({ 'tree/locked/file': '', ...Object.fromEntries(others) });
  chmodSync(join(dir, 'tree', 'locked'), 0o500);
  await removeAsOrdinaryUser(dir, 'tree');
  expect(existsSync(join(dir, 'tree'))).toBe(false);
});

test('a link that cannot be removed is not followed', async () => {
  const dir = folderOf({ 'work/file': '', 'elsewhere/file': '' });
  symlinkSync(join(dir, 'elsewhere'), join(dir, 'work', 'link'));
  chmodSync(join(dir, 'elsewhere'), 0o755);
  chmodSync(join(dir, 'work'), 0o500);
  await expect(removeAsOrdinaryUser(dir, 'work/link')).rejects.toMatchObject({ code: 'EACCES' });
  expect(statSync(join(dir, 'elsewhere')).mode & 0o777).toBe(0o755);
  await removeTree(join(dir, 'work'));
});

/** Nothing is read-only to root. */
async function removeAsOrdinaryUser(dir: string, path: string): Promise<void> {
  if (ordinaryUser) await chownTree(dir, ordinaryUser);
  if (ordinaryUser) process.seteuid?.(ordinaryUser.uid);
  await removeTree(join(dir, path)).finally(() => ordinaryUser && process.seteuid?.(0));
}
