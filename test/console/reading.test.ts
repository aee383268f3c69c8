// Chromium on a run's rollouts, tasks, curves and alerts.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Page } from 'playwright-core';
import { beforeAll, describe, expect, test } from 'vitest';
import type { EpisodeRecord } from '../../src/contract/episode.ts';
import { hasCount, shows } from '../support/console/browser.ts';
import { button, downloaded, figure, link, rowsOf } from '../support/console/locators.ts';
import { consoleOf } from '../support/console/suite.ts';
import { Deployment } from '../support/deployment/deployment.ts';
import { endingIn, type LiveRun, replying, startRun } from '../support/episodes/live-run.ts';
import { playMoves } from '../support/episodes/moves.ts';
import { fixture, jsonl } from '../support/files.ts';
import { lacks } from '../support/machine/needs.ts';

const [SUMS, WORDS] = ['admin/sums@1.0.0', 'admin/words@1.0.0'];
const hasNoWorkspaces = await lacks('bubblewrap');

type Episode = Partial<EpisodeRecord>;
const times = (count: number, make: (index: number) => Episode) =>
  Array.from({ length: count }, (_, index) => make(index));
const task = (index: number): Episode => ({ task_index: index, task_id: `task-${index}`, prompt: `Question ${index}` });
const reader = (page: Page) => page.getByRole('region', { name: 'Rollout' });
const listed = (page: Page) => page.getByRole('navigation', { name: 'Rollouts' }).getByRole('button');
const fact = (page: Page, name: string) => page.locator(`dt:text-is("${name}") + dd`);

async function fitsPhone(page: Page): Promise<void> {
  await page.setViewportSize({ width: 375, height: 700 });
  await expect.poll(() => page.evaluate('document.documentElement.scrollWidth')).toBe(375);
  await page.setViewportSize({ width: 1280, height: 800 });
}

describe.skipIf(await lacks('chromium'))('reading a run in the console', () => {
  const site = Deployment.forSuite({ sandbox_image: 'host' });
  const open = consoleOf(site);
  /** The tests that share it keep to tasks and steps of their own. */
  let shared: LiveRun;
  let mix: LiveRun;

  beforeAll(async () => {
    await Promise.all([site.pushEnvironment(), site.pushEnvironment({ name: 'words' })]);
    [shared, mix] = await Promise.all([
      startRun(site, 'submit --environment sums'),
      startRun(site, 'submit --environment sums --environment words'),
    ]);
  });

  const read = async (index: number, ...episodes: Episode[]) => {
    await shared.sendEpisodes(...episodes.map((episode) => ({ ...task(index), ...episode })));
    return open(`/runs/${shared.id}/rollouts?task=task-${index}`);
  };

  test('maths is drawn, prices, code and hostile formulas stay text, and the source is a click away', async () => {
    const kept = [
      '$5 and $6',
      '`$a$`',
      '$\\frac{1}$',
      '$\\color{red}x$',
      '$\\href{/x}{y}$',
      '$\\def\\a{\\a\\a}\\a$',
      `$${'\\sqrt'.repeat(300)} x$`,
    ];
    const reply = `As $f'(x) = \\pmb{2}x$, \\[\\int_0^1 f = \\frac{1}{3}\\] $${'a+'.repeat(100)}b$ ${kept.join(', ')} \\boxed{7}`;
    const page = await read(1, replying('No maths.'), { prompt: 'Integrate $x^2$.', ...replying(reply) });
    const loaded = () =>
      page.evaluate(() => performance.getEntriesByType('resource').some(({ name }) => name.includes('draw-maths')));
    await shows(reader(page), 'No maths.');
    expect(await loaded()).toBe(false);
    await page.keyboard.press('j');
    await hasCount(reader(page).locator('math'), 5);
    expect(await loaded()).toBe(true);
    await shows(reader(page).locator('mfrac'), /^13$/);
    await shows(reader(page), kept.join(', '));
    await hasCount(reader(page).locator('a'), 0);
    await fitsPhone(page);
    await button(page, 'Source').first().click();
    await hasCount(reader(page).locator('math'), 0);
    expect(await reader(page).locator('.policy pre').textContent()).toBe(reply);
  });

  test('reasoning is folded, and a rollout that was cut off is not one that was too large to store', async () => {
    const page = await read(
      2,
      { ...replying('<think>Tagged.</think>One.'), reasoning: { 0: 'Sent apart.' } },
      replying('Only closed.</think>Two.'),
      { reward: 0, steps: [{ type: 'text', text: '<think>On and on', turn: { calls: 0, finish_reason: 'length' } }] },
      { truncated: true },
    );
    const visible = () => expect.poll(() => reader(page).locator('.policy').innerText());
    await visible().toMatch(/no verifier saw · 11 characters\s+Reasoning · 7 characters\s+One\.$/);
    await page.getByText('Reasoning · 7').click();
    await visible().toMatch(/Tagged\.\s+One\.$/);
    await page.keyboard.press('j');
    await visible().toMatch(/Reasoning · 12 characters\s+Two\.$/);
    await page.keyboard.press('j');
    await shows(reader(page), /reward 0\.00cut off.*Reasoning, never closed.*This turn was cut off at a token limit/s);
    await page.keyboard.press('j');
    await shows(reader(page), /^(?!.*cut off).*too large to store/s);
    await link(fact(page, 'Cut off'), '1 episode').click();
    await shows(listed(page), /^Question 2.*cut off$/);
  });

  test.skipIf(hasNoWorkspaces)('a workspace rollout is a terminal, with its diff', async () => {
    await site.pushEnvironment(
      {
        name: 'repo',
        tasks: { train: 'train.jsonl' },
        files: { train: 'train' },
        workspace: { files: 'repo' },
        verifier: { kind: 'plugin', entry: 'builtin:tests' },
      },
      {
        'train.jsonl': jsonl([{ prompt: 'Fix it.', tests: 'grep -q right a.sql' }]),
        'train/repo/a.sql': '-- wrong\nkept\n',
      },
    );
    const { run_id } = await playMoves(site, 'submit --environment repo', [
      0,
      ['bash', { command: 'printf "\\033[38:5:196m<b>bold</b>\\nok\\n"; grep right a.sql' }],
      ['edit_file', { path: 'a.sql', old_text: '-- wrong', new_text: 'right' }],
      ['bash', { command: 'cat a.sql' }],
      'Done.',
    ]);
    const page = await open(`/runs/${run_id}/rollouts`);
    await shows(
      page.locator('.terminal'),
      /grep right a.sql<b>bold<\/b>\nok\n\[exit code 1\]\nedit_file a.sql--- wrong\n\+right\nEdited .*\ncat a.sqlright\nkept/,
    );
    const diff = page.locator('.verdict .diff');
    await shows(diff.locator('.removed'), /^--- wrong\n$/);
    await shows(diff.locator('.added'), /^\+right\n$/);
    const colours = await diff
      .locator('.added, .removed, .kept')
      .evaluateAll((lines) => lines.map((line) => getComputedStyle(line).color));
    expect(new Set(colours).size).toBe(3);
    await fitsPhone(page);
  });

  test("a group side by side grows with a live run, and holds no other environment's rollouts and no validation", async () => {
    const rollout = (reward: number, more?: Episode): Episode => ({
      ...task(0),
      environment: SUMS,
      group: 1,
      train_step: 1,
      reward,
      ...more,
    });
    await mix.sendEpisodes(rollout(1), rollout(1, { environment: WORDS }), rollout(1, { validation: true }));
    const page = await open(`/runs/${mix.id}/rollouts?view=group`);
    await shows(reader(page), /1 rollout, .*mean, 1\.00/);
    await mix.sendEpisodes(rollout(0), rollout(0), rollout(0));
    await shows(reader(page), /4 rollouts, .*mean, 0\.25.*advantage \+0\.75.*2 alike.*advantage -0\.25/s);
    await mix.sendEpisodes(...times(96, (index) => rollout(Number(index >= 60))));
    await shows(reader(page), /The first 64 of 100 rollouts, .*all 100 scored ones, 0\.37/);
    await listed(page).nth(2).click();
    await shows(reader(page), '1 validation rollout,');
  });

  test('components, groups and environments are curves, and a validation point leads to validation alone', async () => {
    const played = (train_step: number, validation: boolean) =>
      times(4, (index) => ({
        ...task(index),
        environment: index < 2 ? SUMS : WORDS,
        train_step,
        validation,
        reward: Number(index < (validation ? 1 : 3)),
        task_group: 'easy',
        components: { format: 0.75 },
      }));
    await mix.sendEpisodes(...played(5, false), ...played(5, true));
    const page = await open(`/runs/${mix.id}`);
    for (const [title, reading] of [
      [`Reward in ${WORDS}`, '0.500 at step 5'],
      [`Component format in ${SUMS}`, '0.750 at step 5'],
      [`Reward for easy in ${SUMS}`, '1.000 at step 5'],
      ['Validation reward', '0.250 at step 5'],
    ] as const) {
      await figure(page, title).scrollIntoViewIfNeeded();
      await shows(figure(page, title), reading);
    }
    const plot = figure(page, 'Validation reward').locator('.u-over');
    await plot.click({ position: { x: Number((await plot.boundingBox())?.width) - 5, y: 40 } });
    await shows(listed(page), /^(.*step 5 · validation.*\n?){4}$/);
    expect(await page.getByLabel('Played for').inputValue()).toBe('validation');
  });

  test('tasks have their means and faults, and a filter by fault says which, how often and why', async () => {
    const run = await startRun(site, 'submit --environment sums');
    const crash = {
      ...endingIn(null),
      fault: { source: 'tool' as const, message: 'It raised.', detail: 'Traceback:\n  x\nKeyError: 7111' },
    };
    await run.sendEpisodes(
      ...[1, 0, 0, 1, null].map((reward) => ({ ...task(0), ...endingIn(reward) })),
      ...times(3, () => ({ ...task(1), ...crash })),
      ...times(102, (index) => ({ ...task(index + 2), reward: 0 })),
    );
    const page = await open(`/runs/${run.id}/tasks`);
    const rows = rowsOf(page, 'Tasks');
    await hasCount(rows, 100);
    expect(await rows.first().locator('td').allTextContents()).toEqual([
      'task-0',
      '5',
      '0.50',
      '0.50',
      '0.00 to 1.00',
      '1',
      'mixed',
    ]);
    await shows(fact(page, 'Mean reward'), '0.019');
    expect(await downloaded(page, button(page, 'Export CSV'))).toContain(
      `task-0,${SUMS},train,0,5,4,1,0.5,0.5,0,1,mixed,1`,
    );
    await fitsPhone(page);
    await button(page, 'Next').click();
    await hasCount(rows, 4);
    await page.getByLabel('Outcome').selectOption('mixed');
    await hasCount(rows, 1);
    await link(rows, 'task-0').click();
    await hasCount(listed(page), 5);

    await page.getByLabel('Task', { exact: true }).fill('');
    await page.getByLabel('Outcome').selectOption('faulted');
    await shows(page.getByRole('region', { name: 'Faults' }), '4 faults on 2 tasks');
    await shows(rowsOf(page, 'Faults by task'), /^task-13Tool: It raised.KeyError: 7111\ntask-01Verifier: It fell.$/);
    await shows(listed(page).last(), 'task-1');
    await fitsPhone(page);
    await page.getByLabel('Outcome').selectOption('faulted:verifier');
    await shows(page.getByRole('region', { name: 'Faults' }), '1 fault on 1 task');
    await link(page, 'Every task with a fault').click();
    await hasCount(rows, 2);
  });

  test('an alert says when it applied and that it is over, here and in "tp job status"', async () => {
    const job = site.experiment('node learn.mjs', { 'learn.mjs': fixture('jobs/late-learner.mjs') });
    const { run_id: id, out_dir } = await site.json(`submit ${job} --environment sums`);
    const page = await open(`/runs/${id}`);
    await shows(page.getByRole('alert'), /The policy solves no task.*It began at step 1\. It still applies\./);
    writeFileSync(join(out_dir, 'go'), '');
    const period = 'Over. It applied from step 1 to step 18.';
    await shows(page.getByRole('note'), `Too hard. ${period}`);
    await hasCount(page.getByRole('alert'), 0);
    expect(await page.getByText('The policy solves no task').isVisible()).toBe(false);
    expect((await site.tp(`job status ${id}`)).stdout).toContain(`alert too_hard: ${period} It said: All 128`);
    await fitsPhone(page);
    await link(page, 'See the rollouts').click();
    await shows(listed(page).first(), 'Episode 144 · step 18');
  });

  test("a shortcut's alert leads to the rollouts that show it", async () => {
    const moves = Array.from({ length: 48 }, (_, index) => [index % 3, 'Any of them.']).flat();
    await site.pushEnvironment(
      { name: 'lax', verifier: { kind: 'plugin', entry: 'plugin/v.mjs:verify' } },
      { 'plugin/v.mjs': 'export const verify = (_, { text }) => Number(text.startsWith("Any"));' },
    );
    const { run_id } = await playMoves(site, 'submit --environment lax', [0, 'No.', 1, 'No.', 2, 'No.', ...moves]);
    const page = await open(`/runs/${run_id}`);
    await shows(page.getByRole('alert'), /One reply\..*pays a shortcut.*It lasted until the run ended/);
    await link(page, 'See the reply').click();
    await shows(reader(page), 'Any of them.');
    await shows(listed(page), /^(.*reward 1\.00\n?){16}$/);
  });

  test('an empty string in a sample is shown as one', async () => {
    const samples = [{ prompt: 'Say nothing.', response: '' }, ''];
    await shared.send(
      'hardware',
      samples.map((sample) => JSON.stringify({ type: 'sample', step: null, sample })),
    );
    const page = await open(`/runs/${shared.id}/samples`);
    await shows(fact(page, 'response'), '(empty)');
    await shows(page.getByRole('region', { name: 'Sample 2' }), '(empty)');
  });
});
