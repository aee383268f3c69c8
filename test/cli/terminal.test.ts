import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { withoutColour } from '../../src/text/terminal.ts';
import { Deployment } from '../support/deployment/deployment.ts';
import { environmentFiles } from '../support/files.ts';

const HOSTILE = 'a\x1b]52;c;cm0=\x07b\x1b[2Jc\x9d52;c;cm0=\x9cd\x9b6ne';
const CONTROL = /[^\P{Cc}\t\r\n]/u;

const JOB = `import { EnvironmentClient, report } from 'tuneplane';
const text = ${JSON.stringify(HOSTILE)};
const environment = await EnvironmentClient.connect();
await environment.reset();
await environment.reply(text);
environment.close();
report.log({ [text]: 1 }, 1);
process.stdout.write('\\r 50%\\r100%\\n\\x1b[32mgreen\\x1b[0m ' + text.slice(0, 6));
await new Promise((resolve) => setTimeout(resolve, 500));
console.log(text.slice(6));`;

test('what a job wrote steers no terminal but for its colours, and --json and files keep all of it', async () => {
  const site = Deployment.forTest();
  await site.pushEnvironment();
  const submitted = await site.tp(
    `submit ${site.experiment('node j.mjs', { 'j.mjs': JOB })} --environment sums --wait`,
  );
  const shown = '\r 50%\r100%\n\x1b[32mgreen\x1b[0m abcde\n';
  expect(submitted).toMatchObject({ code: 0, stdout: expect.stringContaining(shown) });

  const printed = async (words: string) => {
    const { stdout, stderr } = await site.tp(`job ${words}`);
    expect(withoutColour(stdout + stderr), words).not.toMatch(CONTROL);
    return stdout;
  };
  expect(await printed('logs')).toContain(shown);
  expect(await printed('metrics --csv')).toContain(',1,1,');
  expect(await printed('samples')).toContain('reply: a');
  expect(JSON.parse(await printed('logs --json')).text).toContain(HOSTILE);
  expect(JSON.parse(await printed('metrics --json'))).toMatchObject([{ key: HOSTILE }]);
  expect(JSON.parse(await printed('samples --jsonl')).text).toBe(HOSTILE);
  await printed('metrics -o points.csv');
  expect(readFileSync(join(site.project, 'points.csv'), 'utf8')).toContain(HOSTILE);
});

test("a plugin's words steer no terminal from an error", async () => {
  const site = Deployment.forTest();
  const manifest = { verifier: { kind: 'plugin', entry: 'plugin/v.mjs:verify' } };
  const files = { 'plugin/v.mjs': `throw new Error(${JSON.stringify(HOSTILE)});` };
  const { stdout, stderr } = await site.tp(['env', 'serve', site.folder(environmentFiles(manifest, files))]);
  expect(stderr).toContain('abcde');
  expect(stdout + stderr).not.toMatch(CONTROL);
});
