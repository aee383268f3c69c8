import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Locator } from 'playwright-core';
import { describe, expect, test } from 'vitest';
import { shows } from '../support/console/browser.ts';
import { button, downloaded, link } from '../support/console/locators.ts';
import { consoleOf } from '../support/console/suite.ts';
import { Deployment } from '../support/deployment/deployment.ts';
import { lacks } from '../support/machine/needs.ts';

/** Each `gate` holds the job until the test writes a file of that name. */
const GATE = 'gate() { echo "waiting at $1"; until [ -e "$TUNEPLANE_OUT_DIR/$1" ]; do sleep 0.1; done; }';

/** Whether the element is on the screen, with nothing cutting it off or lying over it. */
const isInView = (element: Locator) =>
  element.evaluate((node) => {
    const { left, top, height } = node.getBoundingClientRect();
    return node.contains(document.elementFromPoint(left + 4, top + height / 2));
  });

describe.skipIf(await lacks('chromium'))("the console's log", () => {
  const site = Deployment.forSuite();
  const open = consoleOf(site);

  async function start(script: string) {
    const run = await site.json(`submit ${site.experiment('bash job.sh', { 'job.sh': `${GATE}\n${script}` })}`);
    await site.untilLogged(run.run_id, 'waiting at');
    return { id: run.run_id as string, pass: (gate: string) => writeFileSync(join(run.out_dir, gate), '') };
  }

  test('a search finds what is printed later, and a match is followed by the crash', async () => {
    const { id, pass } = await start(
      'seq 50; gate first; echo "the needle"; gate second; echo "Traceback: it broke"; exit 1',
    );
    const page = await open(`/runs/${id}/log?search=needle`);
    await shows(page.locator('.empty'), 'No line matches yet');
    pass('first');
    await link(page, /the needle/).click();
    await shows(page.locator('.marked'), 'the needle');
    pass('second');
    await shows(page.getByRole('log'), 'Traceback: it broke');
    await shows(page.getByRole('status', { name: 'State' }), 'Failed');
    await page.getByLabel('Search the whole log').fill('haystack');
    await shows(page.locator('.empty'), /^No line matches$/);
  });

  test('one that is read from its start says that more follows, and downloads whole', async () => {
    const { id, pass } = await start('echo "the first line"; gate on; seq 200000; echo "the last line"');
    const page = await open(`/runs/${id}/log`);
    await button(page, 'Go to the start').click();
    await shows(page.getByRole('log'), 'waiting at on');
    pass('on');
    const { log } = await site.ended(id);
    await button(page, 'Show later lines').waitFor();
    expect(await isInView(page.getByText('the first line'))).toBe(true);
    expect(await downloaded(page, link(page, 'Download'))).toBe(log);
    await button(page, 'Go to the end').click();
    await expect.poll(() => isInView(page.getByText('the last line'))).toBe(true);
  });

  test('the last line stays in view as notices appear, until the reader scrolls up', async () => {
    const alert = `node -e "import('tuneplane').then(({ report }) => report.logHparams({ big: 'x'.repeat(2 ** 21) }))"`;
    const { id, pass } = await start(
      `seq 200; gate alert; ${alert}; gate more; seq 1000 1100; gate up; seq 2000 2100; gate crash; echo "ValueError: no"; exit 1`,
    );
    const page = await open(`/runs/${id}/log`);
    const log = page.getByRole('log');
    const staysInView = (text: string) => expect.poll(() => isInView(log.getByText(text, { exact: true }))).toBe(true);
    await staysInView('waiting at alert');
    pass('alert');
    await page.locator('.notice').waitFor();
    await staysInView('waiting at more');
    pass('more');
    await staysInView('waiting at up');

    await log.evaluate((box) => box.scrollTo({ top: 0 }));
    await staysInView('1');
    pass('up');
    await shows(log, 'waiting at crash');
    await staysInView('1');

    await log.evaluate((box) => box.scrollTo({ top: box.scrollHeight }));
    pass('crash');
    await shows(page.locator('.notice'), 'exited with code 1');
    await staysInView('ValueError: no');
  });
});
