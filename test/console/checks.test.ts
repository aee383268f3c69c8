// What "tp env check --save" found, from the command to the environment's page.
import { beforeAll, describe, expect, test } from 'vitest';
import { shows } from '../support/console/browser.ts';
import { consoleOf } from '../support/console/suite.ts';
import { withDatabase } from '../support/deployment/database.ts';
import { Deployment } from '../support/deployment/deployment.ts';
import { environmentFiles, jsonl } from '../support/files.ts';
import { lacks } from '../support/machine/needs.ts';
import { withAnswers } from '../support/shortcuts.ts';

const CONTAINS = 'export const verify = (task, rollout) => Number(rollout.text.includes(String(task.answer)));';

describe.skipIf(await lacks('chromium'))("an environment's saved checks", () => {
  const site = Deployment.forSuite();
  const open = consoleOf(site);
  const alice = { as: 'alice' };
  const folderOf = (manifest: object) =>
    site.folder(
      environmentFiles(
        { verifier: { kind: 'plugin', entry: 'plugin/v.mjs:verify' }, ...manifest },
        { 'plugin/v.mjs': CONTAINS, 'train.jsonl': jsonl(withAnswers(7041, 7052, 7063)) },
      ),
    );
  const checksOn = async (path: string, user: string) =>
    (await open(path, user)).getByRole('region', { name: 'Checks' });
  const leaky = folderOf({});

  beforeAll(async () => {
    await site.addUsers('alice', 'bob');
    await site.json(['env', 'push', leaky, '--public'], alice);
    const checked = await site.json(['env', 'check', leaky, '--save', '-n', '3'], alice, 1);
    expect(checked).toMatchObject({ ok: false, saved_with: ['alice/sums@1.0.0'] });
  });

  test('show their owner the shortcut, and the reply that earned its reward', async () => {
    const checks = await checksOn('/environments/alice/sums?version=1.0.0', 'alice');
    const first = checks.getByRole('listitem').first();
    await shows(first, /^Shortcuts failedIt pays listing many answers.*7041 7052 7063/s);
    expect(await first.getByText('It pays').isVisible()).toBe(true);
    await shows(checks, 'alice ran these on their own machine');
  });

  test('tell a colleague what failed, and no answer', async () => {
    const checks = await checksOn('/environments/alice/sums?version=1.0.0', 'bob');
    await shows(checks.getByRole('listitem').first(), /^Shortcuts failed$/);
    await shows(checks, 'They tried at most 3 tasks of each split');
    // Whoever may evaluate still may not read the tasks.
    await site.json('env share sums bob --grant train+eval', alice);
    const bob = { as: 'bob' };
    expect((await site.tp('env show alice/sums@1.0.0', bob)).stdout).toMatch(
      /checks +failed shortcuts; passed plugins/,
    );
    expect(JSON.stringify(await site.json('env show alice/sums@1.0.0', bob))).not.toMatch(/7041 |It pays/);
  });

  test('belong to one version, whose owner checked exactly its files', async () => {
    const next = folderOf({ version: '2.0.0' });
    expect((await site.refusal(['env', 'check', next, '--save'], alice)).message).toContain(`"tp env push ${next}"`);
    expect((await site.refusal(['env', 'check', leaky, '--save'], { as: 'bob' })).message).toContain('You own no');
    const { digest } = await site.json(['env', 'push', next], alice);
    await shows(await checksOn('/environments/alice/sums', 'alice'), 'No results are saved for this version');

    const report = { digest, checks: [{ name: 'shortcuts', status: 'passed' as const, message: '' }] };
    const save = (user: string, ref: string) => site.api(user).saveChecks({ ...report, ref });
    await expect(save('alice', 'sums@1.0.0')).rejects.toThrow('are not those of alice/sums@1.0.0');
    await expect(save('bob', 'alice/sums@2.0.0')).rejects.toMatchObject({ code: 'forbidden' });
  });

  test('are deleted with their version, since they quote its answers', async () => {
    const dir = folderOf({ name: 'gone' });
    await site.json(['env', 'push', dir], alice);
    await site.json(['env', 'check', dir, '--save'], alice, 1);
    await site.json('env rm gone --yes', alice);
    const rows = await withDatabase(site, (db) =>
      db.selectFrom('artifacts').select('checks').where('name', '=', 'gone').execute(),
    );
    expect(rows).toEqual([{ checks: null }]);
  });
});
