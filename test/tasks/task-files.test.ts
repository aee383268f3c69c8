// From a benchmark's file to a score, through the real commands.
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { launchChromium, newPage, shows, signedIn } from '../support/console/browser.ts';
import { Deployment } from '../support/deployment/deployment.ts';
import { completion, scriptedService } from '../support/deployment/service.ts';
import { environmentFiles, jsonl } from '../support/files.ts';
import { lacks } from '../support/machine/needs.ts';

const site = Deployment.forSuite();

const QUIZ = [
  {
    question: 'What is a can of beans lined with?',
    options: ['A)wool', 'B)tin'],
    rationale: 'Cans are tins.',
    correct: 'B',
  },
  { question: 'What is a warm scarf knitted from?', options: ['A)wool', 'B)tin'], rationale: 'Sheep.', correct: 'A' },
];
const SERVED = 'What is a can of beans lined with?\n\nA. wool\nB. tin';
const STORY = { Body: 'Ines has 5 plums and buys 4 more', Question: 'How many plums has she now?', Answer: 9 };

test('a test file is held out, checked, served, shown and scored, and cannot be trained on', async () => {
  const [file, dir] = [join(site.folder({ 'test.json': jsonl(QUIZ) }), 'test.json'), join(site.dir, 'quiz')];
  const preview = { split: 'eval', prompt: SERVED };
  expect(await site.json(['env', 'init', dir, '--from', file])).toMatchObject({ splits: { eval: 2 }, preview });
  expect((await site.json(['env', 'check', dir])).ok).toBe(true);

  const server = site.spawn(['env', 'serve', dir, '--json']);
  const [line] = await once(server.stdout, 'data');
  const serving = JSON.parse(String(line));
  const listed = await fetch(`${serving.url}/quiz/splits`)
    .then((reply) => reply.json())
    .finally(() => server.kill('SIGINT'));
  await once(server, 'close');
  expect({ ...serving, listed }).toMatchObject({ split: 'eval', num_tasks: 2, listed: [{ name: 'eval' }] });

  const pushed = await site.json(['env', 'push', dir, '--public']);
  expect(pushed).toMatchObject({ warnings: [], preview });
  expect(Object.keys(pushed.preview).sort()).toEqual(['messages', 'prompt', 'split', 'task_id']);
  expect((await site.tp(['env', 'push', dir])).stdout).toContain('  [user]\n  What is a can of beans lined with?');
  await site.addUsers('bob');
  const shown = await site.json(`env show ${pushed.ref}`, { as: 'bob' });
  expect(shown.splits).toEqual({ eval: 2 });
  expect(JSON.stringify(shown)).not.toContain('beans');

  const model = await scriptedService(() => ({ body: completion('Answer: B') }));
  const { report } = await site.run(`eval --environment quiz --model-url ${model.url}/v1 --model always-b`);
  expect(report).toMatchObject({ score: 0.5, scored: 2 });
  expect(model.received.map(({ body }) => body.messages.at(-1).content)).toContain(SERVED);
  expect((await site.refusal(`submit ${site.experiment('true')} --environment quiz`)).code).toBe('split_not_declared');
});

test('a training file brings the test file beside it, unless a split is named', async () => {
  const data = site.folder({ 'train.jsonl': jsonl(QUIZ.slice(0, 1)), 'test.jsonl': jsonl(QUIZ.slice(1)) });
  const init = (dir: string, file: string, ...flags: string[]) =>
    site.json(['env', 'init', join(site.dir, dir), '--from', join(data, file), ...flags]);
  expect((await init('both', 'train.jsonl')).tasks).toMatchObject({ train: 'train.jsonl', eval: 'test.jsonl' });
  const trained = await init('one', 'test.jsonl', '--split', 'train');
  expect([trained.splits, trained.warnings]).toEqual([{ train: 1 }, [expect.stringContaining('named like held-out')]]);
});

test('a file that needs more than is built in leaves nothing behind', async () => {
  const file = join(site.folder({ 'a.jsonl': jsonl([{ prompt: 'Add.', tests: [{ input: '1 2' }] }]) }), 'a.jsonl');
  const dir = join(site.dir, 'code');
  expect((await site.refusal(['env', 'init', dir, '--from', file])).message).toContain('runs the tests');
  expect(existsSync(dir)).toBe(false);
});

test('a column that is not served fails the check, unless it is hidden', async () => {
  const check = (keys: object, code: number) => {
    const files = environmentFiles({ tasks: { eval: 'eval.jsonl', ...keys } }, { 'eval.jsonl': jsonl([STORY]) });
    return site.json(['env', 'check', site.folder(files)], {}, code);
  };
  expect((await check({}, 1)).checks.filter(({ status }: { status: string }) => status === 'failed')).toEqual([
    { name: 'columns', status: 'failed', message: expect.stringContaining('prompt: "{Body}\\n\\n{Question}"') },
  ]);
  expect((await check({ hidden: ['Body'] }, 0)).ok).toBe(true);
});

test('a package that holds an eval task without its template is refused', async () => {
  const tasks = {
    train: 'train.jsonl',
    eval: 'eval.jsonl',
    prompt: 'Story: {Body}. Now: {Question}',
    system: 'Be brief.',
  };
  const files = { 'train.jsonl': jsonl([{ ...STORY, Body: 'Bo picks nine plums' }]), 'eval.jsonl': jsonl([STORY]) };
  const pushed = await site.pushEnvironment({ name: 'stories', tasks }, files);
  expect(pushed).toMatchObject({ warnings: [], preview: { split: 'train' } });
  const experiment = site.experiment('true', { 'notes.jsonl': jsonl([{ text: `${STORY.Body} ${STORY.Question}` }]) });
  expect((await site.refusal(`submit ${experiment} --environment stories`)).code).toBe('split_overlap');
});

test('NeMo Gym gets the composed rows of an environment that has only an eval split', async () => {
  const tasks = { eval: 'eval.jsonl', choices: 'options', system: 'Be brief.' };
  await site.pushEnvironment(
    { name: 'gym', protocol: 'nemo-gym', harness: 'plugin/loop.py', tasks },
    { 'plugin/loop.py': '# the loop', 'eval.jsonl': jsonl(QUIZ.slice(0, 1)) },
  );
  const experiment = site.experiment('cp "$TUNEPLANE_JOB_ENVIRONMENT_DIR/data/eval.jsonl" "$TUNEPLANE_OUT_DIR"');
  const { out_dir } = await site.run(`eval ${experiment} --environment gym`);
  expect(JSON.parse(readFileSync(join(out_dir, 'eval.jsonl'), 'utf8')).responses_create_params.input).toEqual([
    { role: 'system', content: 'Be brief.' },
    { role: 'user', content: SERVED },
  ]);
});

test.skipIf(await lacks('chromium'))('the console opens such an environment at its eval tasks', async () => {
  await site.pushEnvironment({ name: 'held', tasks: { eval: 'eval.jsonl' } });
  const browser = await launchChromium();
  onTestFinished(() => browser.close());
  const page = await signedIn(await newPage(browser), site, '/environments/admin/held');
  await shows(page.getByRole('table', { name: 'Tasks' }), 'What is 888 + 7000?');
});
