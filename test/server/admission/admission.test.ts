import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, beforeAll, describe, expect, test } from 'vitest';
import { Deployment } from '../../support/deployment/deployment.ts';
import { submissionOf } from '../../support/deployment/submission.ts';

const site = Deployment.forSuite();
const alice = { as: 'alice' };
site.experiment('true', {}, 'agent');
site.experiment({ train: 'true' }, {}, 'train-only');

const MANIFESTS = {
  sums: {},
  'no-eval': { tasks: { train: 'train.jsonl' } },
  image: { protocol: 'openenv-image', image: 'registry.example/calc:1', tasks: undefined, verifier: undefined },
  remote: { protocol: 'openenv-remote', url: 'https://envs.example/calc', tasks: undefined, verifier: undefined },
  gym: { protocol: 'nemo-gym' },
  sandboxed: { sandbox: { required: true } },
  rubric: { verifier: { kind: 'rubric', rubric: 'alice/helpfulness@1.0.0' } },
  endpoint: { verifier: { kind: 'endpoint', url: 'https://grader.example/verify' } },
};

beforeAll(async () => {
  await site.addUsers('alice', 'bob');
  for (const [name, manifest] of Object.entries(MANIFESTS))
    await site.pushEnvironment({ name, ...manifest }, {}, alice);
  await site.pushEnvironment({}, {}, { as: 'bob' });
});

describe('a refusal leaves no run behind', () => {
  afterEach(async () => {
    expect(await site.api().runs({ all: true })).toEqual([]);
    expect(existsSync(join(site.home.storage, 'runs'))).toBe(false);
  });

  test.each([
    ['submit agent --environment alice/nothing', 'not_found', 'tp env ls'],
    ['submit agent --environment alice/sums@2.0.0', 'not_found', 'Its versions are 1.0.0'],
    ['submit agent --environment bob/sums@1.0.0', 'not_found', 'Did you mean alice/sums?'],
    ['submit agent --environment a/b/c', 'invalid_input', 'owner/name@version'],
    ['eval agent --environment no-eval', 'split_not_declared', 'never falls back'],
    ['submit agent --environment no-eval --then eval', 'split_not_declared', 'tasks.eval'],
    ['submit agent --environment image', 'protocol_unsupported', 'openenv-image'],
    ['submit agent --environment remote', 'host_not_allowed', 'envs.example'],
    ['submit agent --environment gym', 'harness_required', 'a path under plugin/'],
    ['submit agent --environment sandboxed', 'sandbox_unavailable', 'TUNEPLANE_SANDBOX_IMAGE'],
    ['submit agent --environment rubric', 'judge_unavailable', 'judge: {url, model}'],
    ['submit agent --environment endpoint', 'host_not_allowed', 'grader.example'],
    ['submit agent --environment sums --split eval', 'usage', '--split'],
    ['submit agent --env-var TUNEPLANE_JOB_ENVIRONMENT_SPLIT=eval', 'variable_reserved', 'only the platform'],
    ['submit agent --env-var STARFORGE_ENVIRONMENT_URL=x', 'variable_reserved', 'only the platform'],
    ['submit agent --env-var CUDA_VISIBLE_DEVICES=7', 'variable_reserved', 'only the platform'],
    ['submit agent --profile h200:12', 'profile_invalid', '1 to 8, 16'],
    ['submit agent --profile h20:1', 'not_found', 'Did you mean "h200"'],
    ['submit agent --secret WANDB_API_KEY', 'not_found', 'tp secret set WANDB_API_KEY'],
    ['submit agent --dataset none', 'not_found', 'tp dataset ls'],
    ['submit agent --volume none', 'not_found', 'tp volume ls'],
    ['submit agent --output-dataset bob/mine', 'forbidden', 'alice/mine'],
    ['submit agent --then deploy', 'invalid_input', 'eval'],
    ['eval agent --run-id run-none', 'not_found', 'tp job ls'],
    ['eval train-only --environment sums', 'operation_not_declared', 'no "eval" command'],
    ['submit agnet', 'not_found', 'Did you mean "agent"'],
  ])('tp %s', async (command, code, advice) => {
    expect(await site.refusal(command, alice)).toEqual({ code, message: expect.stringContaining(advice) });
  });

  test('a request that names a split', async () => {
    const request = { ...(await submissionOf(site, 'agent', 'alice')), environment: 'sums', split: 'eval' };
    await expect(site.api('alice').submit(request)).rejects.toMatchObject({ code: 'invalid_input', message: /split/ });
  });

  test("a request that names another user's package", async () => {
    const request = await submissionOf(site, 'train-only', 'bob');
    const theirs = await submissionOf(site, site.experiment('echo private'), 'bob');
    await expect(site.api('alice').submit({ ...request, package_digest: theirs.package_digest })).rejects.toMatchObject(
      { code: 'not_found' },
    );
  });
});

test('folders to mount are taken only from the account that runs the server', async () => {
  const runtime = { node: '/usr/bin/node', path: [], mounts: ['/srv'], env: {}, hidden: [] };
  const { spec } = await site.api('alice').preview({ ...(await submissionOf(site, 'agent', 'alice')), runtime });
  expect(spec.runtime).toMatchObject({ mounts: expect.not.arrayContaining(['/srv']) });
});

test('without bubblewrap, one user runs unconfined and is told so, and several are refused unless that is allowed', async () => {
  const bare = Deployment.forTest({ bwrap: '/no/such/bwrap', allow_unconfined: false });
  const submit = `submit ${bare.experiment('echo hello')}`;
  expect(await bare.run(submit)).toMatchObject({
    isolation: 'none',
    log: expect.stringMatching(/^isolation: none.*\nhello\n$/),
  });
  await bare.addUsers('alice');
  expect(await bare.refusal(submit)).toEqual({
    code: 'isolation_unavailable',
    message: expect.stringContaining('allow_unconfined'),
  });
  bare.configure({ bwrap: '/bin/false', allow_unconfined: true });
  expect((await bare.run(submit, alice)).isolation).toBe('none');
});
