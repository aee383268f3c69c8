// Chromium on every view of the console, against a real server on which the demo has run.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Browser } from 'playwright-core';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { MIB } from '../../src/contract/limits.ts';
import { hasCount, launchChromium, newPage, shows, signedIn } from '../support/console/browser.ts';
import { button, downloaded, figure, link, rowsOf } from '../support/console/locators.ts';
import { Deployment } from '../support/deployment/deployment.ts';
import { completion, scriptedService } from '../support/deployment/service.ts';
import { startRun } from '../support/episodes/live-run.ts';
import { fixture } from '../support/files.ts';
import { lacks } from '../support/machine/needs.ts';

const MARKUP = '<img src=x onerror=alert(1)><b>bold</b>';
const SETTINGS = {
  fault_action: 'warn',
  fault_window: 4,
  fault_rate: 0.5,
  fault_grace: 1,
  monitor_interval: 1,
  allowed_hosts: ['127.0.0.1'],
};
const VERIFIER = `export function verify(task, { text }) {
  if (text === 'crash') throw new Error('the grader fell over');
  return { reward: Number(text === 'right'), details: { read: text } };
}`;

describe.skipIf(await lacks('chromium'))('the console', () => {
  const site = Deployment.forSuite(SETTINGS);
  let browser: Browser;
  let demo: { before: number; after: number; runs: Record<'before' | 'training' | 'after', string> };
  const open = async (path: string, user?: string) => signedIn(await newPage(browser), site, path, user);

  beforeAll(async () => {
    [browser, demo] = await Promise.all([launchChromium(), site.json('demo')]);
    site.tokens.bob = (await site.api().addUser('bob')).token;
  });
  afterAll(() => browser?.close());

  test('"tp console" signs in once; a token does too; errors and empty views say what to do', async () => {
    const page = await newPage(browser, /status of 40[14]/);
    const { url } = await site.json(`console ${demo.runs.training}`);
    await page.goto(url);
    await shows(page.getByRole('heading', { level: 1 }), 'my-agent');
    expect(page.url()).toBe(`${site.address.url}/runs/${demo.runs.training}`);
    await button(page, 'Sign out').click();
    await page.getByLabel('Or paste a token').waitFor();

    await page.goto(url);
    await shows(page.getByRole('alert'), 'used already');
    await page.getByLabel('Or paste a token').fill(site.tokenOf('bob'));
    await button(page, 'Sign in').click();
    await shows(page.getByRole('alert'), 'There is no run');
    for (const [section, command] of Object.entries({
      Runs: 'tp demo',
      Evaluations: 'tp env push',
      Environments: 'tp env init',
    })) {
      await link(page, section).click();
      await shows(page.locator('.empty .command'), command);
    }
  });

  test('from the list of runs to a reward curve, and on to the rollouts behind a point', async () => {
    const page = await open('/');
    await hasCount(rowsOf(page, 'Runs'), 3);
    await page.getByLabel('Kind').selectOption('train');
    await hasCount(rowsOf(page, 'Runs'), 1);
    await page.getByRole('img', { name: /^Reward from 0\.\d\d to (0\.9\d|1\.00)/ }).waitFor();
    await link(page, 'my-agent').click();

    const plot = figure(page, 'Reward').locator('.u-over');
    const { x, y, width } = (await plot.boundingBox()) ?? expect.unreachable();
    const xOf = (step: number) => x + (width * (step - 1)) / 39;
    await page.mouse.move(xOf(10), y + 50);
    await page.mouse.down();
    await page.mouse.move(xOf(20), y + 50, { steps: 3 });
    await page.mouse.up();
    await page.waitForURL(/step_from=10&step_to=20/);
    await page.getByLabel('Smoothing').fill('0.6');
    await page.reload();
    await shows(figure(page, 'Reward'), 'step 20 · 192 scored');
    await plot.click();

    const rollout = page.getByRole('region', { name: 'Rollout' });
    await shows(rollout, /Episode 2689.*Step15.*User.*Tool call/s);
    for (const key of ['j', 'j', 'k']) await page.keyboard.press(key);
    await shows(rollout, 'Episode 2690');
    await page.keyboard.press('g');
    await shows(rollout, /(16|32) rollouts, the best first.*advantage/s);
    await page.getByLabel('From step').fill('1.5');
    await shows(page.getByRole('alert'), /^Give a whole number.$/);
    await page.getByLabel('Max reward').fill('-1');
    await shows(page.locator('.empty'), 'No rollout matches');

    await link(page, 'Details').click();
    await shows(page.getByRole('region', { name: 'Configuration' }), 'node train.mjs');
    await shows(page.getByRole('region', { name: 'Provenance' }), 'custom/custom');
  });

  test('from a score to the leaderboard, a paired comparison and the tasks gained', async () => {
    const page = await open(`/runs/${demo.runs.after}`);
    await shows(page.getByRole('region', { name: 'Score' }), `${demo.after.toFixed(3)}95% interval`);
    await shows(page.getByRole('region', { name: 'held out' }), 'Held out');
    await link(page, 'Leaderboard').click();
    await shows(rowsOf(page, 'Leaderboard').first(), demo.runs.after);
    for (const run of [demo.runs.after, demo.runs.before]) await page.getByLabel(`Select ${run}`).check();
    await button(page, 'Compare').click();
    await shows(page.getByRole('region', { name: 'B is better' }), `+${(demo.after - demo.before).toFixed(3)}`);
    await shows(page.getByRole('article', { name: /^A,/ }), 'reward 0.00');
    await shows(page.getByRole('article', { name: /^B,/ }), 'reward 1.00');
    await figure(page, 'Reward').scrollIntoViewIfNeeded();
    await shows(figure(page, 'Reward'), 'step 40');
  });

  test('a live run: faults, NaN, an alert, markup kept as text, its log, a queue behind it, and a stop', async () => {
    await site.pushEnvironment(
      { verifier: { kind: 'plugin', entry: 'plugin/v.mjs:verify' } },
      { 'plugin/v.mjs': VERIFIER },
    );
    const experiment = site.experiment(`node run.mjs '${MARKUP}'`, { 'run.mjs': fixture('jobs/watched-run.mjs') });
    const run = await site.json(`submit ${experiment} --environment sums --profile h200:16`);
    const queued = await site.json(`submit ${site.experiment('true')} --profile h200:8`);
    const page = await open('/runs?state=queued');
    await shows(rowsOf(page, 'Runs'), queued.reason);
    await site.untilLogged(run.run_id, 'waiting');

    await page.goto(run.url);
    await shows(figure(page, 'Reward'), /4 faults, not in the mean.*step 3 · 1 scored/);
    await shows(figure(page, 'loss'), '1 NaN or infinite');
    await figure(page, MARKUP).waitFor();
    const logPage = await open(`/runs/${run.run_id}/log`);
    const log = logPage.getByRole('log');
    await shows(log, `green ${MARKUP}100%|██████████|`);
    expect(await log.getByText('green', { exact: true }).getAttribute('style')).toContain('color: rgb(86, 211, 100)');
    writeFileSync(join(run.out_dir, 'go'), '');
    await shows(figure(page, 'Reward'), 'step 4 · 2 scored');
    await shows(log, 'went on');

    const lines = await log.locator('.line').count();
    await button(logPage, 'Show earlier lines').click();
    await expect.poll(() => log.locator('.line').count()).toBeGreaterThan(lines);
    await logPage.getByLabel('Search the whole log').fill('SHARD 7 of');
    await link(logPage, /shard 7 of/).click();
    await shows(log.locator('.marked'), /^shard 7 of 3000/);

    const rollout = page.getByRole('region', { name: 'Rollout' });
    await link(page, 'See the faults').click();
    await hasCount(page.getByRole('navigation', { name: 'Rollouts' }).getByRole('button'), 4);
    await shows(rollout, 'the grader fell over');
    await link(page, 'Rollouts').click();
    await shows(rollout, `Assistant${MARKUP}The verifier's details{"read":"${MARKUP}"}`);
    await hasCount(page.locator('main img'), 0);
    await link(page, 'Samples').click();
    await shows(page.getByRole('region', { name: 'Sample 1' }), MARKUP);
    await link(page, 'Hardware').click();
    await figure(page, 'Memory (MiB)').getByRole('img').waitFor();
    await link(page, 'Outputs').click();
    expect(await downloaded(page, link(page, '<b>page.html'))).toBe(MARKUP);

    await button(page, 'Stop').click();
    await button(page, 'Stop the run').click();
    await shows(page.getByRole('status', { name: 'State' }), 'Stopped');
    expect(await site.api().run(run.run_id)).toMatchObject({ state: 'stopped', reason: 'Stopped by admin.' });

    await link(page, 'Runs').click();
    expect(await downloaded(page, button(page, 'Export CSV'))).toContain(`${run.run_id},${experiment},train,stopped`);
    for (const id of [run.run_id, demo.runs.training]) await page.getByLabel(`Select ${id}`).check();
    await button(page, 'Overlay curves').click();
    await shows(figure(page, 'Reward'), new RegExp(`${run.run_id}.*step 4 .*${demo.runs.training}.*step 40 `));
  });

  test('large rollouts are listed by their summaries, and a group shows as many as fit', async () => {
    const run = await startRun(site, 'submit --environment calculator-tasks');
    // The state is folded away, so the browser is spared laying it out.
    const large = { prompt: 'A long one', group: 1, state: { file: 'x'.repeat(3 * MIB) } };
    await run.sendEpisodes(...[1, 0, 0, 0].map((reward) => ({ ...large, reward })));
    const page = await newPage(browser);
    const wholeReads: string[] = [];
    page.on('request', (request) => request.url().includes('/episodes?') && wholeReads.push(request.url()));
    await signedIn(page, site, `/runs/${run.id}/rollouts`);
    const rollout = page.getByRole('region', { name: 'Rollout' });
    await hasCount(page.getByRole('navigation', { name: 'Rollouts' }).getByText('A long one'), 4);
    await shows(rollout.getByRole('heading'), 'Episode 1');
    expect(wholeReads).toEqual([expect.stringContaining('after=0&before=2')]);
    await page.keyboard.press('g');
    await shows(rollout.locator('p.small'), /4 rollouts.*mean, 0\.25.*leaves out 2 rollouts/s);
    await run.stop();
  });

  test("a rollout shows the judge's reason for each criterion", async () => {
    const verdict = JSON.stringify({ criteria: [{ name: 'correct', score: 3, reason: 'Close, but terse.' }] });
    const judge = await scriptedService(() => ({ body: completion(verdict) }));
    site.configure({ ...SETTINGS, judge: { url: `${judge.url}/v1`, model: 'my-judge' } });
    const rubric = 'name: helpful\nversion: 1\ncriteria: [{name: correct, description: It is right., scale: [0, 4]}]';
    await site.json(['rubric', 'push', join(site.folder({ rubric }), 'rubric')]);
    await site.pushEnvironment({ name: 'judged', verifier: { kind: 'rubric', rubric: 'helpful' } });
    const experiment = site.experiment('node play.mjs 7111', { 'play.mjs': fixture('jobs/play.mjs') });
    const { run_id } = await site.run(`submit ${experiment} --environment judged`);
    const page = await open(`/runs/${run_id}/rollouts`);
    await shows(page.getByRole('region', { name: 'Rollout' }), /reward 0\.75.*correct.*3 of 4Close, but terse\./s);
  });

  test('an environment is shared from its page, and its eval tasks stay with the owner', async () => {
    const page = await open('/environments');
    await link(page, 'admin/calculator-tasks').click();
    await shows(page.getByRole('region', { name: 'Manifest' }), 'builtin:number');
    await button(page, 'Next').click();
    await shows(page.getByRole('navigation', { name: 'Pages' }), '21–40 of 480');
    await button(page, 'Eval tasks (120)').click();
    await shows(page.getByRole('navigation', { name: 'Pages' }), '1–20 of 120');
    await page.getByLabel('Users, groups, or').fill('bob');
    await button(page, 'Share').click();
    await shows(page.getByRole('region', { name: 'Sharing' }), 'bob may train');

    const bobs = await open('/environments/admin/calculator-tasks?split=eval', 'bob');
    await shows(bobs.locator('.empty'), 'held out');
    await button(bobs, 'Training tasks (480)').click();
    await hasCount(rowsOf(bobs, 'Tasks'), 20);
    await hasCount(bobs.getByRole('columnheader', { name: 'Answer' }), 0);
  });

  test('a mix has a row and a curve for each environment, and a remote run says whose rewards it has', async () => {
    await site.pushEnvironment({ name: 'first' });
    await site.pushEnvironment({ name: 'second' });
    const job = site.experiment('node play.mjs 0=7111 0=1 3=7111*3', { 'play.mjs': fixture('jobs/play-mix.mjs') });
    const mixed = await site.run(`submit ${job} --environment first --environment second=3`);
    const page = await open(`/runs/${mixed.run_id}`);
    await shows(rowsOf(page, 'Environments'), /first@1.0.01 \(25%\)200.50.*\n.*second@1.0.03 \(75%\)301.00/);
    await hasCount(page.locator('figure', { hasText: /in admin\/(first|second)@1.0.0/ }), 2);
    await link(rowsOf(page, 'Environments').last(), '3').click();
    await hasCount(page.getByRole('button', { name: /Episode \d+ .* admin\/second/ }), 3);
    await hasCount(page.getByRole('button', { name: /Episode \d+ .* admin\/first/ }), 0);

    const manifest = { name: 'theirs', version: '1.0.0', protocol: 'openenv-remote', url: 'http://127.0.0.1:9' };
    await site.json(['env', 'push', site.folder({ 'environment.yaml': JSON.stringify(manifest) })]);
    const remote = await site.run(`submit ${site.experiment('true')} --environment theirs`);
    await page.goto(`${site.address.url}/runs/${remote.run_id}`);
    await shows(page.getByRole('note'), "The rewards are the service's own");
  });

  test('everyone sees their quota, and an administrator the users and the audit log', async () => {
    await site.api().changeUser('bob', { quota: { gpus: 4 } });
    const page = await open('/team');
    await shows(rowsOf(page, 'Users'), 'bobOperator0 of 4');
    await shows(rowsOf(page, 'Audit log').first(), 'bob{"quota":{"gpus":4}}');
    const bobs = await open('/team', 'bob');
    await shows(bobs.getByRole('region', { name: 'Your GPUs' }), 'of 4');
    await hasCount(bobs.getByRole('table'), 0);
  });

  test('it follows the dark theme, and no view is wider than a phone', async () => {
    const page = await open('/runs');
    const background = () => page.evaluate('getComputedStyle(document.body).backgroundColor');
    const light = await background();
    await page.emulateMedia({ colorScheme: 'dark' });
    expect(await background()).not.toBe(light);
    await button(page, 'Switch between light and dark').click();
    expect(await background()).toBe(light);

    await page.setViewportSize({ width: 375, height: 700 });
    const { before, training, after } = demo.runs;
    const views = {
      '/runs': 'table',
      [`/runs/${training}`]: 'canvas',
      [`/runs/${training}/rollouts?view=group`]: 'article',
      [`/evaluations/compare?a=${before}&b=${after}`]: 'article',
      '/environments/admin/calculator-tasks': 'table',
      '/team': 'table',
    };
    for (const [path, content] of Object.entries(views)) {
      await page.goto(site.address.url + path);
      await page.locator(content).first().waitFor();
      expect(await page.evaluate('document.documentElement.scrollWidth'), path).toBe(375);
    }
  });
});
