// What the console shows of who may see what, as that changes.
import { beforeAll, describe, expect, test } from 'vitest';
import { hasCount, shows } from '../support/console/browser.ts';
import { button, rowsOf } from '../support/console/locators.ts';
import { consoleOf } from '../support/console/suite.ts';
import { Deployment } from '../support/deployment/deployment.ts';
import { lacks } from '../support/machine/needs.ts';

const REFUSED = /status of 40[134]/;

describe.skipIf(await lacks('chromium'))('the console', () => {
  const site = Deployment.forSuite();
  const open = consoleOf(site);
  const share = (change: object) =>
    site.api('alice').share({ kind: 'environment', ref: 'sums', add: [], remove: [], ...change });

  beforeAll(async () => {
    await site.addUsers('alice', 'bob', 'carol');
    for (const version of ['1', '2', '3']) await site.pushEnvironment({ version }, {}, { as: 'alice' });
  });

  test('keeps nothing of a user once another tab has signed out, or signed in as someone else', async () => {
    const first = await open('/environments/alice/sums?split=eval', 'alice', REFUSED);
    await shows(rowsOf(first, 'Tasks'), '7888');
    const second = await first.context().newPage();
    await second.goto(site.address.url);
    await button(second, 'Sign out').click();
    await first.getByLabel('Or paste a token').waitFor();

    await second.getByLabel('Or paste a token').fill(site.tokenOf('bob'));
    await button(second, 'Sign in').click();
    await shows(first.locator('.account'), 'bob');
    await shows(first.getByRole('alert'), 'There is no environment');

    // A link from "tp console" changes the user with no sign-out in between.
    await second.goto(`${site.address.url}/team#ticket=${(await site.api('alice').ticket()).ticket}`);
    await shows(rowsOf(first, 'Tasks'), '7888');
    await second.goto(`${site.address.url}/runs#ticket=${(await site.api('carol').ticket()).ticket}`);
    await shows(first.locator('.account'), 'carol');
    expect(await first.locator('body').textContent()).not.toContain('7888');
  });

  test("drops a page whose share is revoked, and a group's answers when its reader leaves the group", async () => {
    await share({ add: ['bob'] });
    const page = await open('/environments/alice/sums', 'bob', REFUSED);
    await hasCount(rowsOf(page, 'Tasks'), 3);
    await share({ remove: ['bob'] });
    await shows(page.getByRole('alert'), 'There is no environment');
    await hasCount(rowsOf(page, 'Tasks'), 0);

    await site.pushEnvironment({ name: 'carols' }, {}, { as: 'carol' });
    await site.json('env share carols --everyone', { as: 'carol' });
    await site.api().changeGroup('team', { add: ['bob'] });
    await site.api().transfer('carol', { to: 'team' });
    await page.goto(`${site.address.url}/environments/carol/carols`);
    await shows(page.getByRole('heading', { level: 1 }), 'team/carols');
    await shows(rowsOf(page, 'Tasks'), '7111');
    await site.api().changeGroup('team', { remove: ['bob'] });
    await hasCount(page.getByRole('region', { name: 'Sharing' }), 0);
    await hasCount(rowsOf(page, 'Tasks'), 3);
    expect(await page.locator('main').textContent()).not.toContain('7111');
  });

  test('shows the version whose tasks it lists, and the last page for an offset past the end', async () => {
    const page = await open('/environments/alice/sums?offset=400', 'alice');
    await hasCount(rowsOf(page, 'Tasks'), 3);
    expect(page.url()).not.toContain('offset');
    expect(await page.getByLabel('Version').inputValue()).toBe('3');
    expect(await page.getByLabel('Version').locator('option').allTextContents()).toEqual(['3', '2', '1']);
  });

  test('says what each grantee can really do, and what is wrong with a name at its field', async () => {
    const page = await open('/environments/alice/sums', 'alice', REFUSED);
    const [names, card] = [page.getByLabel('Users, groups, or'), page.getByRole('region', { name: 'Sharing' })];
    const submit = (text: string) => names.fill(text).then(() => button(page, 'Share').click());
    await page.getByLabel('May').selectOption('train+eval');
    await submit('everyone');
    await shows(card, 'everyone may train and evaluate');
    await expect.poll(() => page.getByLabel('May').inputValue()).toBe('train');

    await submit('Bob, carol');
    await shows(card.locator('.field').getByRole('alert'), /^Names are in lower case. Did you mean bob\?$/);
    await submit('bob, nobody');
    await shows(card.locator('.field').getByRole('alert'), /^There is no user "nobody"/);
    await submit('bob, carol');
    await shows(card, /bob may train, and evaluate because everyone may.*carol may train, and evaluate/);
    expect((await site.tp('env show sums', { as: 'alice' })).stdout).toContain(
      'bob (train, and eval because everyone may)',
    );
    await button(page, 'Stop sharing with everyone').click();
    await shows(card, 'bob may trainRemove');
  });

  test('shares a run from its page', async () => {
    const { run_id } = await site.run(`submit ${site.experiment('true')}`, { as: 'alice' });
    const page = await open(`/runs/${run_id}/details`, 'alice');
    await page.getByLabel('Users, groups, or').fill('bob');
    await button(page, 'Share').click();
    await shows(page.getByRole('region', { name: 'Sharing' }), 'bob may see it');

    const bobs = await open(`/runs/${run_id}/details`, 'bob', REFUSED);
    await bobs.getByRole('region', { name: 'Lineage' }).waitFor();
    await hasCount(bobs.getByRole('region', { name: 'Sharing' }), 0);
    await button(page, 'Stop sharing with bob').click();
    await shows(bobs.getByRole('alert'), 'There is no run');
    await hasCount(bobs.getByRole('region', { name: 'Lineage' }), 0);
  });

  test("drops an evaluation's log when its reader may no longer evaluate", async () => {
    const { run_id } = await site.run(`eval ${site.experiment('echo a held-out prompt')} --environment sums`, {
      as: 'alice',
    });
    await share({ add: ['bob'], grant: 'train+eval' });
    await share({ kind: 'run', ref: run_id, add: ['bob'] });
    const page = await open(`/runs/${run_id}/log`, 'bob', REFUSED);
    await shows(page.getByRole('log'), 'a held-out prompt');
    await share({ add: ['bob'], grant: 'train' });
    await hasCount(page.getByRole('log'), 0);
    await shows(page.getByRole('alert'), 'you may not evaluate on it');
    const headers = { authorization: `Bearer ${site.tokenOf('bob')}` };
    expect((await fetch(`${site.address.url}/api/runs/${run_id}/logs/text`, { headers })).status).toBe(403);
  });

  test('finds a revocation and a refused read of eval tasks in the audit log', async () => {
    await share({ add: ['carol'] });
    const read = () => site.api('carol').tasks({ ref: 'alice/sums', split: 'eval', offset: 0, limit: 1 });
    for (const _ of [1, 2]) await expect(read()).rejects.toThrow('held out');
    await share({ remove: ['carol'] });

    const page = await open('/team');
    const entries = rowsOf(page, 'Audit log');
    await page.getByLabel('Action').selectOption('unshare');
    await page.getByLabel('Subject or detail').fill('-CAROL');
    await shows(entries, /^[^\n]*aliceunsharealice\/sumsenvironment -carol$/);
    await page.getByLabel('Action').selectOption('refusal');
    await page.getByLabel('Subject or detail').fill('/sums');
    await page.getByLabel('By user').fill('aro');
    await shows(entries, /^[^\n]*carolrefusalalice\/sumsGET \/api\/tasks forbidden[^\n]*$/);
    expect(await site.json('admin audit --action unshare --subject=-carol')).toHaveLength(1);
  });
});
