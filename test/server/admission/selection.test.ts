import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { Deployment } from '../../support/deployment/deployment.ts';
import { jsonl } from '../../support/files.ts';

const site = Deployment.forSuite();
const PLAY_ALL = `
import { EnvironmentClient } from 'tuneplane';
const environment = await EnvironmentClient.connect();
for (let index = 0; index < (await environment.state()).num_tasks; index++) {
  await environment.reset({ index });
  await environment.reply('0');
}
await environment.reset({ task_id: 't0' }).catch((error) => console.log(error.message));
environment.close();
`;
const player = site.experiment('node play.mjs', { 'play.mjs': PLAY_ALL });
const listOf = (text: string | Uint8Array) => join(site.folder({ list: text }), 'list');
const submit = (list: string, ...more: string[]) => ['submit', player, '--tasks', listOf(list), ...more];
const played = async (runId: string) =>
  (await site.api().episodes(runId, {})).map(
    ({ environment, task_id, task_index }) => `${environment} ${task_id} ${task_index}`,
  );

beforeAll(async () => {
  for (const name of ['sums', 'more']) {
    const tasks = Array.from({ length: 12 }, (_, index) => ({
      id: `t${index}`,
      prompt: `Count ${name} to ${index}.`,
      answer: index,
    }));
    const held = [{ id: 'held', prompt: `Which ${name} come after all?`, answer: 1 }];
    await site.pushEnvironment({ name }, { 'train.jsonl': jsonl(tasks), 'eval.jsonl': jsonl(held) });
  }
});

test('a job is served only the listed tasks, which keep their places in the split, and its evaluation has all of its own', async () => {
  const run = await site.run(
    submit('\ufefft11\r\n\r\nt3\r\nt8\r\nt3\r\n', '--environment', 'sums', '--then', 'eval', '--set', 'eval=true'),
  );
  expect(await played(run.run_id)).toEqual([
    'admin/sums@1.0.0 t3 3',
    'admin/sums@1.0.0 t8 8',
    'admin/sums@1.0.0 t11 11',
  ]);
  expect(run.log).toContain('No task of this split has that task_id.');
  expect(run.environments[0]?.selection).toEqual({ count: 3, of: 12 });
  expect((await site.tp(`job status ${run.run_id}`)).stdout).toMatch(/tasks +3 of 12 selected/);
  expect(await site.json(`job tasks ${run.run_id} --selected --ids`)).toEqual(['t3', 't8', 't11']);
  expect((await site.api().run(run.follow_up_run_ids[0] ?? '')).environments[0]?.selection).toBeUndefined();
});

test('in a mix, each row goes to its own environment, also from another version of it', async () => {
  const rows = [
    { environment: 'admin/more@0.9.0', task_id: 't2' },
    { environment: 'admin/sums@1.0.0', task_id: 't5' },
  ];
  const run = await site.run(submit(JSON.stringify(rows, null, 1), '--environment', 'sums', '--environment', 'more'));
  expect(await played(run.run_id)).toEqual(['admin/sums@1.0.0 t5 5', 'admin/more@1.0.0 t2 2']);
});

test.for([
  ['t1\nheld\nnone', 'sums', 'not in the train split of admin/sums@1.0.0: "held", "none".'],
  ['[]', 'sums', 'it lists no task'],
  ['["t1",', 'sums', 'it is not valid JSON'],
  ['{"mean": 1}', 'sums', 'entry 1 has no "task_id"'],
  ['{"task_id": "t1", "split": "eval"}', 'sums', 'these are held-out tasks'],
  ['{"task_id": "t1", "environment": "admin/more@1.0.0"}', 'sums', 'this job has only admin/sums@1.0.0'],
  ['{"task_id": "t1", "environment": "admin/more@1.0.0"}', '', 'Add --environment admin/more@1.0.0'],
  ['{"task_id": "t1", "environment": "more"}', 'sums more', 'lists no task of admin/sums@1.0.0'],
  ['t1', 'sums more', 'each have'],
])('the list %j for %j is refused: %s', async ([list = '', names = '', cause]) => {
  const flags = names.split(' ').flatMap((name) => (name ? ['--environment', name] : []));
  expect((await site.refusal(submit(list, ...flags))).message).toContain(cause);
});
