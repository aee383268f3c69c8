import { existsSync, readdirSync, utimesSync } from 'node:fs';
import { basename, join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { stageCapsule } from '../../../src/executors/capsule.ts';
import { capsulesDir, pruneCapsules } from '../../../src/executors/capsule-use.ts';
import { openSqlite } from '../../../src/server/db/sqlite.ts';
import { removeOldCapsules } from '../../../src/server/operations/old-capsules.ts';
import { Deployment, FOREVER } from '../../support/deployment/deployment.ts';
import { folderOf, writeFiles } from '../../support/files.ts';

const DAY_MS = 86_400_000;
const [OLD, UNMARKED, IN_USE] = ['a', 'b', 'c'].map((digit) => `0.1.0-${digit.repeat(16)}`);

test('a capsule stays for as long as a live run may have it', async () => {
  const site = Deployment.forTest({}, { TUNEPLANE_DATABASE_URL: undefined });
  await site.untilLogged(await site.start(`submit ${site.experiment(FOREVER)}`), 'ready');
  const services = { db: openSqlite(site.home.database), storageRoot: folderOf() };
  onTestFinished(() => services.db.destroy());
  const dir = capsulesDir(services.storageRoot);
  for (const name of [OLD, UNMARKED, IN_USE]) writeFiles(dir, { [`${name}/bootstrap`]: '' });
  writeFiles(dir, { [`${OLD}.used`]: '', [`${IN_USE}.used`]: '' });
  utimesSync(join(dir, `${OLD}.used`), 1, 1);

  const leftAfterAMonth = async () => {
    const clock = vi.spyOn(Date, 'now').mockReturnValue(Date.now() + 30 * DAY_MS);
    await removeOldCapsules(services).finally(() => clock.mockRestore());
    return readdirSync(dir).sort();
  };
  expect(await leftAfterAMonth()).toEqual([UNMARKED, `${UNMARKED}.used`, IN_USE, `${IN_USE}.used`]);
  await site.stopAll();
  expect(await leftAfterAMonth()).toEqual([]);
});

test('a server whose capsule another has pruned builds it again', async () => {
  const root = folderOf();
  const capsule = await stageCapsule(root);
  await pruneCapsules(root, Date.now() + DAY_MS);
  expect(existsSync(capsule)).toBe(false);
  expect(await stageCapsule(root)).toBe(capsule);
  expect(readdirSync(capsulesDir(root)).sort()).toEqual([basename(capsule), `${basename(capsule)}.used`]);
});
