// test/full/shortcuts.test.ts has every kind of shortcut, and the sound verifiers that are easily accused.
import { expect, test } from 'vitest';
import { Deployment } from '../support/deployment/deployment.ts';
import { scoredBy, shortcutsIn, withAnswers } from '../support/shortcuts.ts';

const site = Deployment.forSuite();
const containing = (manifest = {}) => site.folder(scoredBy('return answer in text', withAnswers(41, 52, 63), manifest));

test('a verifier that looks for the answer anywhere fails, with the reply and the remedy', async () => {
  const { code, stdout } = await site.tp(['env', 'check', containing()]);
  expect(code).toBe(1);
  expect(stdout).toMatch(/pays listing many answers: 1 on average.*\n.*"0 1 2 3 .* 41 52 63"\n.*Take one final answer/);
  expect(stdout).toContain('sums fails shortcuts.');
});

test('the manifest can acknowledge that, and skip nothing else', async () => {
  expect(await shortcutsIn(site, containing({ checks: { skip: ['shortcuts'] } }))).toMatchObject({ status: 'skipped' });
  const { message } = await site.refusal(['env', 'check', containing({ checks: { skip: ['wrong'] } })]);
  expect(message).toContain('only "shortcuts" can be skipped');
});
