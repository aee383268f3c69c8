// Leaderboards, comparisons, overlays and sweeps, as their owner and a colleague see them.

import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'csv-parse/sync';
import type { Page } from 'playwright-core';
import { beforeAll, describe, expect, test } from 'vitest';
import { hasCount, shows } from '../support/console/browser.ts';
import { button, downloaded, figure, link, rowsOf } from '../support/console/locators.ts';
import { consoleOf } from '../support/console/suite.ts';
import { Deployment, FOREVER } from '../support/deployment/deployment.ts';
import { endingIn, liveRun } from '../support/episodes/live-run.ts';
import { lacks } from '../support/machine/needs.ts';

const REFUSED = /status of 4(0[34]|22)/;

describe.skipIf(await lacks('chromium'))('the console', () => {
  const site = Deployment.forSuite();
  const open = consoleOf(site);
  const region = (page: Page, name: string | RegExp) => page.getByRole('region', { name });
  const share = (ref: string, change: object = { add: ['bob'] }) =>
    site.api().share({ kind: 'run', ref, add: [], remove: [], ...change });
  let taskIds: string[];
  let sweep: string;
  /** The sweep's runs, in the order of its grid. */
  let [slow, fast, faulty] = ['', '', ''];
  /** Evaluations of `fast`, by step. That of step 20 lacks one of its two attempts. */
  let [at30, at10, at20] = ['', '', ''];

  async function train(id: string, validations: Record<number, (number | null)[]>, task = 't') {
    const run = await liveRun(site, id);
    for (const [step, rewards] of Object.entries(validations)) {
      const train_step = Number(step);
      await run.sendEpisodes(
        ...rewards.map((reward, at) => ({ ...endingIn(reward), train_step, validation: true, task_id: task + at })),
        { train_step: train_step + 1 },
      );
      mkdirSync(join((await run.status()).out_dir, `checkpoint-${step}`));
    }
    await site.api().stop(id);
  }

  async function evaluate(step: number, attempts: object[]) {
    const run = await liveRun(site, await site.start(`eval tuned --run-id ${fast} --step ${step}`));
    await run.sendEpisodes(
      ...attempts.map((one, at) => ({ task_index: at, task_id: taskIds[at], attempt: 1, ...one })),
    );
    await site.api().stop(run.id);
    return run.id;
  }

  async function csvOf(page: Page): Promise<Record<string, string>[]> {
    return parse(await downloaded(page, button(page, 'Export CSV')), { columns: true });
  }

  beforeAll(async () => {
    await site.pushEnvironment();
    taskIds = (await site.api().tasks({ ref: 'sums', split: 'eval', offset: 0, limit: 2 })).tasks.map(({ id }) => id);
    await site.addUsers('bob');
    site.experiment({ train: FOREVER, eval: FOREVER, rate: 0 }, {}, 'tuned');
    const submitted = await site.json('sweep tuned --environment sums --set-grid rate=0.1,0.5,<b>9');
    sweep = submitted.sweep_id;
    [slow, fast, faulty] = submitted.run_ids;
    await train(slow, { 10: [0, 0, 0, 0], 20: [1, 1, 0, 0] });
    await train(fast, { 10: [1, 0, 0, 0], 20: [1, 1, 1, 0], 30: [1, 1, 0, 0] });
    await train(faulty, { 10: [1, null, null, null] }, 'other');
    at30 = await evaluate(30, [{ reward: 1 }, { reward: 1 }]);
    at10 = await evaluate(10, [{ reward: 1 }, { reward: 0, finish: { finish_reason: 'length' } }]);
    at20 = await evaluate(20, [{ reward: 1 }]);
    await site.stopAll();
  });

  test('ranks a sweep with the doubts and the command that "tp job ls --sweep" gives, and overlays its curves', async () => {
    const page = await open('/runs');
    await link(page, 'sweep').first().click();
    const rows = rowsOf(page, 'Runs of the sweep');
    await shows(rows.nth(0), new RegExp(`^1rate=0.5${fast}.*0.750reward at step 20$`));
    await shows(rows.nth(1), new RegExp(`^2rate=0.1${slow}.*0.500reward at step 20$`));
    await shows(rows.nth(2), /^3rate=<b>9.*1.000reward at step 10Ranked as 0.250, since 3 had no reward$/);
    const { stdout, stderr } = await site.tp(`job ls --sweep ${sweep}`);
    const command = `tp eval tuned --run-id ${fast} --step best --set rate=0.5`;
    await shows(page.locator('.command'), command);
    await shows(page.getByRole('note'), /^These runs validated on different tasks[^\n]*$/);
    expect([stdout, stderr]).toEqual([expect.stringContaining(command), expect.stringContaining('different tasks')]);
    expect((await csvOf(page))[0]).toMatchObject({ rank: '1', value: '0.75', step: '20', 'set:rate': '0.5' });

    const curves = figure(page, 'Validation reward');
    await curves.scrollIntoViewIfNeeded();
    await shows(curves, /rate=0.5 .* at step 30.*rate=0.1 .* at step 20.*rate=<b>9/);
    for (const id of [slow, faulty]) await page.getByLabel(`Select ${id}`).check();
    await curves.scrollIntoViewIfNeeded();
    await hasCount(curves.locator('.swatch'), 2);
  });

  test('tells three steps of one run apart, in lists, CSVs and comparisons', async () => {
    const page = await open('/runs?operation=eval');
    await shows(rowsOf(page, 'Runs'), /Evaluation of step\s20.*\n.*of step\s10.*\n.*of step\s30/);
    expect((await csvOf(page)).map(({ input_run_id, step }) => [input_run_id, step])).toEqual(
      ['20', '10', '30'].map((step) => [fast, step]),
    );
    await link(page, 'Evaluations').click();
    await shows(rowsOf(page, 'Leaderboard'), /step 30.*\n.*step 10.*\n.*step 20/);
    expect((await csvOf(page)).map(({ step }) => step)).toEqual(['30', '10', '20']);

    // The earlier step is A, although it was evaluated later.
    for (const id of [at30, at10]) await page.getByLabel(`Select ${id}`).check();
    await button(page, 'Compare').click();
    await shows(region(page, 'A: tuned, step 10'), /0.500.*Cut off1 attempt \(50%\)/);
    await shows(region(page, 'B: tuned, step 30'), /1.000.*Cut offNot reported/);
    expect((await site.tp(`compare ${at10} ${at30}`)).stdout).toMatch(
      new RegExp(`^A .*; step 10 of ${fast}\nB .*; step 30 of ${fast}\n`),
    );
  });

  test('gives an incomplete evaluation no interval, and counts the attempts that were cut off', async () => {
    const page = await open('/evaluations');
    const rows = rowsOf(page, 'Leaderboard');
    await shows(rows.last(), /Incomplete1 of 2 scoredNo interval.*0.500 at worst and 1.000 at best/);
    await hasCount(rows.last().locator('.interval'), 0);
    expect(await csvOf(page)).toMatchObject([
      { score: '1', truncated: '', incomplete_at_worst: '', unscored_attempts: '0' },
      { score: '0.5', truncated: '1', incomplete_at_best: '' },
      { score: '', low: '', high: '', incomplete_at_worst: '0.5', incomplete_at_best: '1', unscored_attempts: '1' },
    ]);
    await link(rows.nth(1), '1 attempt (50%)').click();
    await hasCount(page.getByRole('navigation', { name: 'Rollouts' }).getByRole('button'), 1);
    await link(page, 'Overview').click();
    await shows(region(page, 'Score'), 'Cut off at a token limit1 attempt (50%)');
  });

  test('counts ticks that are out of sight, compares by all of them, and clears them', async () => {
    const page = await open('/runs');
    const ticks = page.getByRole('status', { name: 'Ticked runs' });
    for (const id of [at10, at30, slow]) await page.getByLabel(`Select ${id}`).check();
    await page.getByLabel('Kind').selectOption('eval');
    await shows(ticks, '3 ticked, 1 not listed here');
    expect(await button(page, 'Compare').isDisabled()).toBe(true);
    await button(page, 'Clear').click();
    await hasCount(page.getByRole('checkbox', { checked: true }), 0);

    for (const id of [at10, at30]) await page.getByLabel(`Select ${id}`).check();
    await page.getByLabel('Kind').selectOption('export');
    await shows(ticks, '2 ticked, 2 not listed here');
    await button(page, 'Compare').click();
    await page.waitForURL(`**/compare?a=${at10}&b=${at30}`);
  });

  test('leads from a cursor past the end to the newest runs, with the same filters', async () => {
    const page = await open(`/runs?operation=train&before=${slow}`);
    await shows(page.locator('.empty'), 'The list ends before this page');
    await link(page, 'Go to the newest runs').click();
    await hasCount(rowsOf(page, 'Runs'), 3);
  });

  test('shows run ids on a phone, and no view is wider than one', async () => {
    const page = await open('/runs');
    await page.setViewportSize({ width: 375, height: 700 });
    for (const path of [`/runs?picked=${slow}`, '/evaluations', `/sweeps/${sweep}`]) {
      await page.goto(site.address.url + path);
      await page.getByText(path === '/evaluations' ? at10 : fast, { exact: true }).waitFor();
      const overflow =
        "(({ scrollWidth, clientWidth }) => scrollWidth - clientWidth)(document.querySelector('.table'))";
      expect(await page.evaluate(`[document.documentElement.scrollWidth, ${overflow}]`), path).toEqual([375, 0]);
    }
  });

  test('shows a colleague what is shared, and which runs to ask for', async () => {
    const page = await open(`/sweeps/${sweep}`, 'bob', REFUSED);
    const [visit, note] = [(path: string) => page.goto(site.address.url + path), page.getByRole('note')];
    await shows(page.getByRole('alert'), 'There is no sweep');
    await share(slow);
    await page.reload();
    await shows(note, 'Only the runs that are shared with you are listed and ranked.');
    await hasCount(rowsOf(page, 'Runs of the sweep'), 1);

    await visit(`/evaluations/curves?runs=${slow},${fast},run-none`);
    await shows(figure(page, 'Reward'), 'at step 21');
    const ask = (id: string) => `Ask whoever sent you this link: tp job share ${id} bob`;
    await shows(note, new RegExp(`^2 runs cannot be shown.*${ask(fast)}${ask('run-none')}$`));
    await share(slow, { remove: ['bob'] });
    await page.evaluate("document.dispatchEvent(new Event('visibilitychange', { bubbles: true }))");
    await shows(note, '3 runs cannot be shown');
    await hasCount(page.locator('figure'), 0);

    await visit(`/evaluations/compare?a=${at10}&b=${at30}`);
    await shows(note, ask(at10) + ask(at30));
    for (const id of [at10, at30]) await share(id);
    await page.reload();
    // The scores may be shown without the right to evaluate, but not the tasks.
    await shows(region(page, /^B:/), '1.000');
    await page.getByRole('alert').waitFor();
    await site.json('env share sums bob --grant train+eval');
    await page.reload();
    await button(page, 'Gained (1)').waitFor();
    const askAdmin = new RegExp(`^1 run cannot be shown.*Ask admin, who evaluated it: tp job share ${fast} bob$`);
    await shows(note, askAdmin);
    await hasCount(page.getByRole('alert'), 0);

    await visit(`/evaluations?picked=${at10},${at30}`);
    await button(page, 'Overlay curves').click();
    await shows(note, askAdmin);
  });

  test('leads from a resumed evaluation to the run that completed it, and offers no command that is refused', async () => {
    await share(at20);
    const [page, bobs] = [await open(`/runs/${at20}`), await open(`/runs/${at20}`, 'bob')];
    await shows(region(page, 'Score'), `tp job resume ${at20}`);
    await hasCount(page.locator('.interval'), 0);
    await shows(region(bobs, 'Score'), 'Only admin can complete it.');

    const resumed = await liveRun(site, (await site.api().resume(at20)).run_id);
    const board = await open('/evaluations');
    await shows(rowsOf(board, 'Leaderboard').last(), `It was resumed as ${resumed.id}`);
    await resumed.sendEpisodes({ task_index: 1, task_id: taskIds[1], attempt: 1, reward: 0 });
    await resumed.stop();
    await Promise.all([page.reload(), bobs.reload()]);
    await link(region(page, 'Score'), resumed.id).click();
    await shows(region(page, 'Score'), '0.50095% interval');
    await shows(region(bobs, 'Score'), 'It was resumed, as a run that is deleted or not shared with you.');
    expect(JSON.stringify(await site.api('bob').run(at20))).not.toContain(resumed.id);

    const { stdout } = await site.tp(`job status ${at20}`);
    expect(stdout).toContain(`It was resumed as ${resumed.id}`);
    expect(stdout).not.toContain('tp job resume');
    await expect(site.api().compare(at20, at30)).rejects.toThrow(`It was resumed as ${resumed.id}`);
  });
});
