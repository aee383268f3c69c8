import { beforeAll, describe, expect, test } from 'vitest';
import { MIB } from '../../src/contract/limits.ts';
import { hasCount, shows } from '../support/console/browser.ts';
import { button, downloaded, link, rowsOf } from '../support/console/locators.ts';
import { consoleOf } from '../support/console/suite.ts';
import { withDatabase } from '../support/deployment/database.ts';
import { Deployment, FOREVER } from '../support/deployment/deployment.ts';
import { lacks } from '../support/machine/needs.ts';

const hoursAgo = (hours: number) => new Date(Date.now() - hours * 3_600_000).toISOString();

describe.skipIf(await lacks('chromium'))("the console's team page", () => {
  const site = Deployment.forSuite();
  const open = consoleOf(site);

  beforeAll(async () => {
    await site.addUsers('alice', 'bob');
    await site.api().changeGroup('vision', { add: ['alice'] });
    await site.api().changeUser('vision', { quota: { gpus: 12, storage: 100 * MIB } });
    await site.json(['volume', 'push', 'vision/images', site.folder({ a: 'x'.repeat(3 * MIB) })], { as: 'alice' });
  });

  test("shows a group's members and what they hold, and GPU-hours by user, group and profile", async () => {
    const id = await site.start(`submit ${site.experiment(FOREVER)} --profile h200:8`, { as: 'alice' });
    await site.untilLogged(id, 'ready');
    await shows(rowsOf(await open('/team', 'alice'), 'Groups'), /^visionalice8 of 121/);
    const bobs = await open('/team?view=usage', 'bob');
    await shows(bobs.locator('main'), 'You are in no group.');
    await hasCount(button(bobs, 'GPU-hours'), 0);

    await site.json(`job stop ${id}`);
    const times = { started_at: hoursAgo(50), ended_at: hoursAgo(47) };
    await withDatabase(site, (db) => db.updateTable('runs').set(times).where('id', '=', id).execute());
    const page = await open('/team');
    await button(page, 'GPU-hours').click();
    for (const [by, name] of Object.entries({ user: 'alice', group: 'vision', profile: 'h200' }))
      await shows(rowsOf(page, `By ${by}`), new RegExp(`^${name}241$`));
    expect(await downloaded(page, button(page, 'Export CSV'))).toMatch(/^by,name,gpu_hours,runs\r?\nuser,alice,24/);
    await page.getByLabel('Period').selectOption('1');
    await shows(page.locator('.empty'), 'No run held a GPU');
  });

  test("shows everyone's storage to an administrator, and to others their own and their groups'", async () => {
    const page = await open('/team?view=storage');
    await shows(rowsOf(page, 'Storage by owner').first(), /^visionGroup.*3 MiB of 100 MiB$/);
    await link(page, 'vision').click();
    await shows(rowsOf(page, 'The largest things'), /^vision\/imagesVolume3 MiB$/);

    const alices = await open('/team?view=storage', 'alice');
    await alices.getByLabel('Owner').selectOption('vision');
    await shows(rowsOf(alices, 'The largest things'), 'vision/images');
    await shows(alices.locator('.command'), 'tp job clean --user vision');
    await hasCount(rowsOf(alices, 'Storage by owner'), 0);

    await page.setViewportSize({ width: 375, height: 700 });
    for (const view of ['Storage', 'GPU-hours', 'People and quotas']) {
      await button(page, view).click();
      await page.getByRole('table').first().waitFor();
      expect(await page.evaluate('document.documentElement.scrollWidth'), view).toBe(375);
    }
  });
});
