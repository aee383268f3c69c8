import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, describe, expect, test } from 'vitest';
import { FOREVER } from '../support/deployment/deployment.ts';
import { executorContract, PLAY } from '../support/executors/executor-contract.ts';
import { nodesContract } from '../support/executors/nodes-contract.ts';
import { slurmForSuite } from '../support/executors/slurm.ts';
import { fixture } from '../support/files.ts';
import { lacks } from '../support/machine/needs.ts';
import { killRunner } from '../support/machine/processes.ts';

describe.skipIf(await lacks('root', 'slurm', 'network namespaces', 'bubblewrap'))('the Slurm executor', () => {
  const { site, slurm, configure } = slurmForSuite({
    closed: { executor: 'slurm', partition: 'closed' },
    mistyped: { executor: 'slurm', partition: 'mian' },
    wide: { executor: 'slurm', gpus_per_node: 8 },
    unsized: { executor: 'slurm', gpus_per_node: 2 },
    here: {},
  });
  const named = (runId: string) => `--name=trainplane-${runId}`;
  afterEach(() => configure());

  executorContract({
    site,
    isolation: 'bubblewrap',
    cancel: (runId) => slurm('scancel', named(runId)),
    killRunner,
    leftovers: (runId) => slurm('squeue', '--noheader', named(runId)),
  });
  nodesContract(site);

  test("Slurm is asked for the profile's shape, and is told no secret", async () => {
    const runId = await site.start(`submit ${site.experiment(FOREVER)} --profile pair:1 --time-limit 10m --secret KEY`);
    await site.untilLogged(runId, 'ready');
    const [id = '', ...shape] = (
      await slurm('squeue', '--noheader', named(runId), '--format=%i %P %a %b %c %m %l')
    ).split(' ');
    expect(shape).toEqual(['main', 'lab', expect.stringMatching(/gpu:h200:1$/), '2', '1G', '12:00']);
    const told =
      (await slurm('scontrol', 'write', 'batch_script', id, '-')) + (await slurm('scontrol', 'show', 'job', id));
    const { token } = JSON.parse(readFileSync(join(site.home.storage, 'runners', runId, 'order.json'), 'utf8'));
    expect(told).toContain('bootstrap');
    for (const secret of [token, 'value-of-the-key']) expect(told).not.toContain(secret);
    await site.json(`job stop ${runId}`);
  });

  test("a profile without cpus gets its GPUs' share, and no job gets the server's memlock limit", async () => {
    const limitOf = (limits: string) => /^Max locked memory +(\w+)/m.exec(limits)?.[1];
    const nodes = limitOf(readFileSync('/proc/self/limits', 'utf8'));
    await site.json('server start');
    execFileSync('prlimit', [`--pid=${site.address.pid}`, '--memlock=12288:']);
    const runId = await site.start(
      `submit ${site.experiment(`cat /proc/self/limits; ${FOREVER}`)} --profile unsized:1`,
    );
    await site.untilLogged(runId, 'ready');
    expect(await slurm('squeue', '--noheader', named(runId), '--format=%c')).toBe('4');
    expect(limitOf(await site.log(runId))).toBe(nodes);
    await site.json(`job stop ${runId}`);
  });

  test('a job whose node fails is retried, and one that is cancelled in Slurm is not', async () => {
    const runId = await site.start(`submit ${site.experiment(FOREVER)} --retries 2`);
    await site.untilLogged(runId, 'ready');
    const node = `NodeName=${await slurm('squeue', '--noheader', named(runId), '--format=%N')}`;
    await slurm('scontrol', 'update', node, 'State=DOWN', 'Reason=test');
    await slurm('scontrol', 'update', node, 'State=RESUME');
    await expect.poll(async () => (await site.api().run(runId)).retried_by).not.toBeNull();
    const { reason, retried_by } = await site.api().run(runId);
    expect(reason).toBe('One of its Slurm nodes failed.');
    await site.untilLogged(`${retried_by}`, 'ready');
    await slurm('scancel', named(`${retried_by}`));
    expect(await site.ended(`${retried_by}`)).toMatchObject({
      state: 'stopped',
      retry_pending: false,
      retried_by: null,
    });
  });

  test("the doctor's findings name their node", async () => {
    const { checks } = await site.json('doctor --profile pair:4', {}, 1);
    expect(checks[0]).toMatchObject({ name: 'job', status: 'problem' });
    const name = expect.stringMatching(/^devices \(rank [01]\)$/);
    expect(checks).toContainEqual(expect.objectContaining({ name, status: 'problem' }));
  });

  test('a job that waits in Slurm says why, and can be stopped or cancelled there', async () => {
    const submit = () => site.start(`submit ${site.experiment('true')} --profile closed`);
    const [stopped, cancelled] = [await submit(), await submit()];
    await expect
      .poll(async () => (await site.api().run(cancelled)).reason)
      .toMatch(/^Waiting in Slurm's queue, as job \d+ \(PartitionDown\)/);
    expect((await site.json(`job stop ${stopped}`)).state).toBe('stopped');
    await slurm('scancel', named(cancelled));
    expect(await site.ended(cancelled)).toMatchObject({ state: 'stopped', reason: 'It was cancelled in Slurm.' });
    expect(await slurm('squeue', '--noheader', '--partition=closed')).toBe('');
  });

  test.each([
    ['--profile mistyped', 'profile_invalid', 'invalid partition'],
    ['--profile wide', 'profile_invalid', 'node configuration is not available'],
    ['--profile a=pair --profile b=here', 'profile_invalid', 'cannot span executors'],
    ['--image python:3.12', 'runtime_unavailable', 'runs no images'],
  ])('%s is refused at admission', async (flags, code, words) => {
    expect(await site.refusal(`submit ${site.experiment('true')} ${flags}`)).toEqual({
      code,
      message: expect.stringContaining(words),
    });
  });

  test('plugins and the sandbox run on the first node, and secrets can go by file', async () => {
    configure({ sandbox_image: 'host', secrets_by: 'file' });
    const verifier = { kind: 'plugin', entry: 'plugin/verify.mjs:verify' };
    await site.pushEnvironment({ name: 'plugged', verifier }, { 'plugin/verify.mjs': fixture('plugins/verify.mjs') });
    const script = 'node play.mjs half; node run-code.mjs; . "$CLUSTER_SECRETS_FILE"; printf %s "$KEY" | wc -c';
    const experiment = site.experiment(script, { ...PLAY, 'run-code.mjs': fixture('jobs/run-code.mjs') });
    const { log } = await site.run(`submit ${experiment} --profile pair:4 --environment plugged --secret KEY`);
    for (const line of ['What is 111 + 7000? -> 0.5', 'sandbox says 42', '16'])
      expect(log).toContain(`[rank 1] ${line}\n`);
  });

  test('a node that cannot confine a job fails it, and never runs it unconfined', async () => {
    configure({ bwrap: '/no/such/bwrap' });
    const run = await site.json(`submit ${site.experiment('echo ran')} --wait`, {}, 1);
    expect(run).toMatchObject({ exit_code: null, reason: expect.stringContaining('admitted to run confined') });
  });

  test('a node that cannot reach the server says what to set', async () => {
    configure({ public_url: 'http://127.0.0.1:9' });
    const run = await site.json(`submit ${site.experiment('true')} --wait`, {}, 1);
    expect(run.reason).toMatch(/cannot reach the server at http:\/\/127.0.0.1:9 \(ECONNREFUSED\).*"public_url"/);
  });

  test('while Slurm is away its health check says so, and a job waits', async () => {
    const problem = async () => (await site.api().executors()).find(({ executor }) => executor === 'slurm')?.problem;
    expect(await problem()).toBeNull();
    configure({}, { bin: '/no/such/folder' });
    expect(await problem()).toContain('set executors.slurm.bin');
    const runId = await site.start(`submit ${site.experiment('true')}`);
    await expect.poll(async () => (await site.api().run(runId)).reason).toContain('set executors.slurm.bin');
    configure();
    expect((await site.ended(runId)).state).toBe('succeeded');
  });
});
