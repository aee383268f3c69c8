import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, beforeAll, beforeEach, describe, expect, test } from 'vitest';
import type { SubmissionInput } from '../../../src/contract/api/submission.ts';
import { Deployment, FOREVER, H200 } from '../../support/deployment/deployment.ts';
import { submissionOf } from '../../support/deployment/submission.ts';
import { playMoves } from '../../support/episodes/moves.ts';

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

describe("a resume and a rescoring get today's settings", () => {
  const [kept, removed] = [site.folder({}), site.folder({})];
  const docker = { socket: join(site.dir, 'no-docker.sock'), runner_image: 'runner:1', bubblewrap: true };
  const judge = { url: 'http://127.0.0.1:1/v1', model: 'first' };
  const profiles = {
    big: { ...H200, time_limit: '2h', mounts: [{ path: kept, writable: true }, removed] },
    small: { ...H200, series: 'h100', nodes: 1 },
    boxed: { executor: 'docker', image: 'job:1' },
  };
  const configure = (changes: object = {}) => site.configure({ profiles, executors: { docker }, judge, ...changes });
  const withBig = (changes: object) => ({ profiles: { ...profiles, big: { ...profiles.big, ...changes } } });
  const api = () => site.api('alice');
  let submission: SubmissionInput;
  let played: string;

  beforeAll(async () => {
    configure();
    submission = await submissionOf(site, 'agent', 'alice');
    played = (await playMoves(site, 'submit --environment sums', [0, '7111'], alice)).run_id;
    // While this job holds alice's one slot, her other runs stay queued, and cost nothing.
    await site.json('admin set-quota alice --jobs 1');
    await site.start(`submit ${site.experiment(FOREVER)}`, alice);
  });
  beforeEach(() => configure());

  async function resumeAfter(changes: object, request: Partial<SubmissionInput>) {
    const { run_id } = await api().submit({ ...submission, ...request });
    await api().stop(run_id);
    configure(changes);
    return api().resume(run_id);
  }

  test('a mount that was removed is gone, and one that was made read-only is so', async () => {
    const { spec } = await resumeAfter(withBig({ mounts: [kept] }), { profiles: ['big:2'] });
    expect(spec.resources).toMatchObject({ gpus: 2, mounts: [{ path: kept, writable: false }] });
  });

  test("an evaluation's mounts stay read-only", async () => {
    const { spec } = await resumeAfter({}, { operation: 'eval', profiles: ['big:1'] });
    expect(spec.resources).toMatchObject({ mounts: [{ writable: false }, { writable: false }] });
  });

  test.each([
    ['was removed', { profiles: { small: profiles.small } }, 'There is no profile "big"'],
    ['has fewer nodes', withBig({ nodes: 1 }), 'big:16 does not fit'],
    ['has other nodes', withBig({ gpus_per_node: 4, nodes: 4 }), '4 nodes of 4 GPUs'],
    ['has another series', withBig({ series: 't4' }), 'would now get 2 nodes of 8 GPUs of the series t4'],
    ['has another executor', withBig({ executor: 'docker', image: 'job:1' }), 'the docker executor'],
  ])('a profile that %s is refused', async (_, changes, cause) => {
    await expect(resumeAfter(changes, { profiles: ['big:16'] })).rejects.toMatchObject({
      code: 'profile_invalid',
      message: expect.stringMatching(RegExp(`${cause}.*--init-from`)),
    });
  });

  test('real GPUs are not replaced by emulated ones', async () => {
    const box = { executor: 'docker', image: 'job:1', gpus_per_node: 2 };
    configure({ profiles: { box } });
    await expect(resumeAfter({ profiles: { box: { ...box, emulated: true } } }, { profiles: ['box'] })).rejects.toThrow(
      'emulated',
    );
  });

  test('a second pool keeps its own profile, though another has the same GPUs', async () => {
    const request = { profiles: ['train=big:8', 'rollout=small:2'] };
    const twin = { ...profiles.small, time_limit: '10m' };
    expect((await resumeAfter({ profiles: { twin, ...profiles } }, request)).spec.resources).toMatchObject({
      pools: [{ name: 'train' }, { name: 'rollout', series: 'h100', gpus_per_node: 2 }],
      time_limit_s: 7200,
    });
    await expect(resumeAfter({ profiles: { twin, big: profiles.big } }, request)).rejects.toThrow('no profile "small"');
  });

  test.each([
    ['30m', undefined, 1800],
    ['30m', 600, 600],
  ])('a time limit of %s holds for a run that asked for %s seconds', async (time_limit, asked, expected) => {
    const { spec } = await resumeAfter(withBig({ time_limit }), { profiles: ['big:1'], time_limit_s: asked });
    expect(spec.resources).toMatchObject({ time_limit_s: expected });
  });

  test("the job keeps its image, and the runner's image and privileges are today's", async () => {
    const executors = { docker: { ...docker, runner_image: 'runner:2', bubblewrap: false } };
    const { spec } = await resumeAfter({ executors }, { profiles: ['boxed'], image: 'mine:1' });
    expect(spec.containers).toEqual({ image: 'mine:1', runner_image: 'runner:2', bubblewrap: false });
  });

  test('lower limits hold, and only a rescoring takes another judge', async () => {
    const changes = { log_limit: '2M', ingest: false, judge: { ...judge, model: 'second' } };
    const supervision = { ingest: false, limits: { log_bytes: 2 ** 21 } };
    expect((await resumeAfter(changes, {})).spec).toMatchObject({ supervision, judge: { model: 'first' } });
    expect((await api().rescore(played)).spec).toMatchObject({ supervision, judge: { model: 'second' } });
  });

  test("the executor's rules hold", async () => {
    const changes = { profiles: { boxed: { ...profiles.boxed, mounts: [site.dir] } } };
    await expect(resumeAfter(changes, { profiles: ['boxed'] })).rejects.toThrow("the server's own files");
  });

  test('a step that follows passes the rules too', async () => {
    const url = { train: 'https://train.example/calc', eval: 'https://eval.example/calc' };
    await site.pushEnvironment({ name: 'far', ...MANIFESTS.remote, url }, {}, alice);
    configure({ allowed_hosts: ['train.example', 'eval.example'] });
    await expect(
      resumeAfter({ allowed_hosts: ['train.example'] }, { environment: 'far', follow_with: ['eval'] }),
    ).rejects.toMatchObject({ code: 'host_not_allowed', message: expect.stringContaining('eval.example') });
  });

  test("a remote environment's path is hidden wherever the spec names it", async () => {
    configure({ allowed_hosts: ['envs.example'] });
    const { spec } = await api().preview({ ...submission, environment: 'remote' });
    const shown = { name: 'remote', url: 'https://envs.example' };
    expect(spec).toMatchObject({ environment: null, remote_environment: shown, environments: [shown] });
  });

  test('a rescoring does not go on once the rollouts that it reads are no longer shared', async () => {
    await site.pushEnvironment({ name: 'copy' }, {}, alice);
    await api().share({ kind: 'run', ref: played, add: ['bob'], remove: [] });
    for (const name of ['sums', 'copy'])
      await api().share({ kind: 'environment', ref: name, add: ['bob'], remove: [] });
    await site.json('admin set-quota bob --jobs 1');
    await site.start(`submit ${site.experiment(FOREVER)}`, { as: 'bob' });
    const { run_id } = await site.api('bob').rescore(played, 'alice/copy');
    await site.api('bob').stop(run_id);
    await api().share({ kind: 'environment', ref: 'sums', add: [], remove: ['bob'] });
    await expect(site.api('bob').resume(run_id)).rejects.toThrow('no environment alice/sums@1.0.0');
  });
});
