import { mkdirSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { folderOf, writeFiles } from '../../../test/support/files.ts';
import { packFiles } from '../../archives/archive.ts';
import { MAX_RESCANNED_BYTES } from '../../contract/limits.ts';
import { homeLayout } from '../../installation/home.ts';
import { hasCurrentPrints } from './prints.ts';
import { rescanIfOld } from './rescan.ts';

test('an archive that unpacks to too much is not scanned again, and is tried only once', async () => {
  const [home, root] = [homeLayout(folderOf()), folderOf({ 'a.txt': '' })];
  const old = 'trainplane content prints 1\n["a.txt"]\n';
  writeFiles(home.prints, { 'large/prints': old, 'small/prints': old });
  mkdirSync(home.incoming);
  const archive = join(home.shared, 'archive');
  const rescans = async (key: string, bytes: number) => {
    truncateSync(join(root, 'a.txt'), bytes);
    writeFileSync(archive, await buffer(packFiles(root, ['a.txt'])));
    await rescanIfOld(home, key, archive);
    return hasCurrentPrints(home, key);
  };
  expect(await rescans('large', MAX_RESCANNED_BYTES + 1)).toBe(false);
  expect(await rescans('large', 1)).toBe(false);
  expect(await rescans('small', 1)).toBe(true);
});
