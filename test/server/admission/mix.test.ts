import { beforeAll, expect, test } from 'vitest';
import type { SubmissionInput } from '../../../src/contract/api/submission.ts';
import { Deployment } from '../../support/deployment/deployment.ts';
import { submissionOf } from '../../support/deployment/submission.ts';
import { jsonl } from '../../support/files.ts';

const site = Deployment.forSuite({ allowed_hosts: ['127.0.0.1:9'] });
const TRAIN_ONLY = { tasks: { train: 'train.jsonl' } };
const HELD_OUT = 'A baker sells 14 loaves on each of 6 days. How many loaves does she sell in all?';
const tasks = (...prompts: string[]) => jsonl(prompts.map((prompt) => ({ prompt, answer: 84 })));
const mixOf = (...refs: string[]) => ({ environments: refs.map((ref) => ({ ref })) });
let submission: SubmissionInput;

const refusalOf = (changes: Partial<SubmissionInput>, user?: string) =>
  site
    .api(user)
    .preview({ ...submission, ...changes })
    .then(
      () => 'admitted',
      ({ code, message }) => `${code}: ${message}`,
    );

beforeAll(async () => {
  await site.pushEnvironment({}, { 'eval.jsonl': tasks(HELD_OUT) });
  await site.pushEnvironment({ name: 'drills', ...TRAIN_ONLY });
  await site.pushEnvironment({ name: 'leaky', ...TRAIN_ONLY }, { 'train.jsonl': tasks('What is 12 * 7?', HELD_OUT) });
  submission = await submissionOf(site, site.experiment('true', {}, 'job'));
});

test('a mix with a bad weight, a repeated environment or an evaluation is refused', async () => {
  for (const weight of ['0', '-1', 'x', '', '0x10', '1e99'])
    expect((await site.refusal(`submit job --environment sums --environment drills=${weight}`)).message).toContain(
      'a weight is a number from 0.001 to 1000000',
    );
  expect(await refusalOf({ environments: [{ ref: 'sums', weight: 0 }] })).toContain('sums has the weight 0');
  expect(await refusalOf(mixOf('sums', 'drills', 'admin/sums@1.0.0'))).toContain('admin/sums is named twice');
  expect(await refusalOf(mixOf(...Array(65).fill('sums')))).toContain('at most 64');
  expect(await refusalOf({ environment: 'sums', ...mixOf('drills') })).toContain('not both');
  expect(await refusalOf(mixOf('sums', 'absent'))).toContain('not_found');
  expect((await site.refusal('eval job --environment drills --environment sums')).message).toContain(
    'An evaluation takes one environment',
  );
  expect(await refusalOf({ operation: 'eval', environments: [{ ref: 'sums', weight: 2 }] })).toContain(
    'Leave the weight out',
  );
  expect(await refusalOf({ ...mixOf('drills', 'leaky'), follow_with: ['eval'] })).toContain(
    'split_not_declared: None of',
  );
});

test('a mix with a remote or a NeMo Gym environment in it is refused', async () => {
  const remote = { name: 'remote', version: '1.0.0', protocol: 'openenv-remote', url: 'http://127.0.0.1:9' };
  await site.json(['env', 'push', site.folder({ 'environment.yaml': JSON.stringify(remote) })]);
  await site.pushEnvironment(
    { name: 'gym', protocol: 'nemo-gym', harness: 'plugin/loop.py' },
    { 'plugin/loop.py': '' },
  );
  expect(await refusalOf(mixOf('sums', 'remote'))).toMatch(/^protocol_unsupported: admin\/remote.*"openenv-remote"/);
  expect(await refusalOf(mixOf('gym', 'sums'))).toMatch(/^protocol_unsupported: admin\/gym.*"nemo-gym"/);
});

test('a method that cannot train on the mix refuses it, and names those that can', async () => {
  const files = { 'plugin/tools.mjs': 'export class Tools {}' };
  await site.pushEnvironment({ name: 'tools', tools: 'plugin/tools.mjs:Tools', ...TRAIN_ONLY }, files);
  const refusalBy = async (method: string, other: string) => {
    const name = method.replace('/', '-');
    await site.json(`new ${name} --method ${method}`);
    return (await site.refusal(`submit ${name} --environment sums --environment ${other}`)).message;
  };
  expect(await refusalBy('trl/sft', 'drills')).toMatch(/trl\/sft cannot train on a mix.*trl\/grpo.*verl\/grpo/);
  expect(await refusalBy('skyrl/grpo', 'tools')).toMatch(/admin\/tools@1.0.0 has tools.* axolotl\/grpo\.$/);
});

test("a mix is refused if one's training tasks hold another's eval tasks, and only an evaluator is told which", async () => {
  const leak = 'the train split of admin/leaky@1.0.0 holds 1 of the eval tasks of admin/sums@1.0.0';
  for (const order of [mixOf('sums', 'drills', 'leaky'), mixOf('leaky', 'sums')])
    expect(await refusalOf(order)).toContain(
      `split_overlap: In this mix, ${leak}, such as eval task 0 in training task 1.`,
    );
  expect(await refusalOf(mixOf('sums', 'drills'))).toBe('admitted');

  await site.addUsers('bob');
  const asBob = { ...(await submissionOf(site, 'job', 'bob')), ...mixOf('admin/leaky', 'admin/sums') };
  await site.json('env share leaky bob');
  expect(await refusalOf(asBob, 'bob')).toContain('not_found');
  await site.json('env share sums bob --grant train');
  expect(await refusalOf(asBob, 'bob')).toContain(`${leak}. Training on them`);
});

test("a job's files are searched for the eval tasks of every environment", async () => {
  const leaking = await submissionOf(site, site.experiment('true', { 'data.jsonl': tasks(HELD_OUT) }));
  expect(await refusalOf({ ...leaking, ...mixOf('drills', 'sums') })).toMatch(
    /^split_overlap: .*data.jsonl in the job package holds eval tasks of admin\/sums/,
  );
});
