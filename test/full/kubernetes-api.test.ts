// A real API server, scheduler and Job controller. There is no kubelet: the test plays it, and the runner too.
import { describe, expect, test } from 'vitest';
import { kubernetesForSuite } from '../support/executors/kubernetes-site.ts';
import { lacks } from '../support/machine/needs.ts';

describe.skipIf(await lacks('root', 'network namespaces'))('the Kubernetes executor, against an API server', () => {
  const { site, kubectl, configure } = kubernetesForSuite({
    kubelet: false,
    profiles: {
      big: { series: 'h200', gpus_per_node: 2, nodes: 2, cpus: 2, memory: '4G' },
      absent: { series: 'b300', gpus_per_node: 1 },
      queued: { series: 'h200', gpus_per_node: 2, queue: 'research' },
    },
  });
  const list = async (kinds: string, runId: string, part?: string) =>
    JSON.parse(
      await kubectl(`get ${kinds} -o json -l trainplane/run=${runId}${part ? `,trainplane/part=${part}` : ''}`),
    ).items;
  const status = (runId: string) => site.api().run(runId);

  async function setPod(runId: string, part: string, phase: string, state: object, more: object = {}): Promise<void> {
    await expect.poll(async () => (await list('pods', runId, part))[0]?.spec.nodeName).toBe('node-1');
    const [{ metadata, spec }] = await list('pods', runId, part);
    const containerStatuses = [
      { name: spec.containers[0].name, image: '', imageID: '', ready: false, restartCount: 0, state },
    ];
    const patch = JSON.stringify({ status: { phase, containerStatuses, ...more } });
    await kubectl(['patch', 'pod', metadata.name, '--subresource=status', '--type=merge', '-p', patch]);
  }

  /** Submits, starts the runner's pod, and asks for the nodes as that would. */
  async function begin(flags: string) {
    const runId = await site.start(`submit ${site.experiment('true')} ${flags}`.trim());
    await setPod(runId, 'runner', 'Running', { running: {} });
    const [secret] = await list('secrets', runId);
    const runner = site.runner(JSON.parse(atob(secret.data['order.json'])).token);
    const mounts = [{ source: (await status(runId)).out_dir, access: 'write' as const }];
    await runner.startNodes({ stage: 'job', runner: '10.77.0.9:1', token: 'token-of-the-nodes', mounts });
    return { runId, runner };
  }

  /** A pod that is deleted stays until its kubelet has let go of it. */
  async function ended(runId: string) {
    await expect.poll(() => list('jobs', runId)).toEqual([]);
    await kubectl(`delete pods -l trainplane/run=${runId} --force --grace-period=0`);
    const run = await site.ended(runId);
    expect(await list('jobs,pods,secrets,services', runId)).toEqual([]);
    return run;
  }
  const exit = (state: 'succeeded' | 'failed', exit_code: number) => ({
    state,
    exit_code,
    reason: null,
    ended_at: new Date().toISOString(),
  });

  test('a run is an Indexed Job under a headless Service, and goes from starting to succeeded', async () => {
    await site.json('secret set KEY', { input: 'value-of-the-key' });
    configure({}, { storage_claim: 'storage' });
    await kubectl('create -f -', { apiVersion: 'v1', kind: 'List', items: BOUND_CLAIM });
    const { runId, runner } = await begin('--profile big:4 --secret KEY').finally(configure);
    const [{ spec: job }] = await list('jobs', runId, '0');
    const [service] = await list('services', runId);
    expect(job).toMatchObject({ completionMode: 'Indexed', completions: 2, parallelism: 2, backoffLimit: 0 });
    expect(service.spec.clusterIP).toBe('None');
    expect(job.template.spec).toMatchObject({
      subdomain: service.metadata.name,
      nodeSelector: { 'trainplane/series': 'h200' },
      volumes: [{ persistentVolumeClaim: { claimName: 'storage' } }, { emptyDir: { medium: 'Memory' } }],
      containers: [{ resources: { limits: { 'nvidia.com/gpu': '2', memory: '4294967296' }, requests: { cpu: '2' } } }],
    });
    await expect.poll(() => list('pods', runId)).toHaveLength(3);
    expect(JSON.stringify(await list('jobs,pods', runId))).not.toMatch(
      /tpr_|token-of-the-nodes|value-of-the-key|serviceAccountToken"\s*:\s*\{/,
    );
    expect((await status(runId)).state).toBe('starting');

    await runner.launch();
    expect((await status(runId)).state).toBe('running');
    await runner.exit(exit('succeeded', 0));
    await setPod(runId, 'runner', 'Succeeded', { terminated: { exitCode: 0 } });
    expect(await ended(runId)).toMatchObject({ state: 'succeeded', exit_code: 0 });
  });

  test("a pod that cannot be scheduled gives the scheduler's reason, until its Job is deleted", async () => {
    const { runId } = await begin('--profile absent');
    await expect
      .poll(async () => (await status(runId)).reason)
      .toMatch(/^Rank 0 cannot be scheduled: .*node affinity\/selector/);
    expect((await site.tp(`job status ${runId}`)).stdout).toContain('cannot be scheduled');
    await kubectl(`delete job trainplane-${runId}-pool-0`);
    expect(await ended(runId)).toMatchObject({ state: 'stopped', reason: 'It was deleted in Kubernetes.' });
  });

  test('a job for Kueue waits, suspended, under its queue label', async () => {
    const { runId } = await begin('--profile queued');
    expect(await list('jobs', runId, '0')).toMatchObject([
      { metadata: { labels: { 'kueue.x-k8s.io/queue-name': 'research' } }, spec: { suspend: true } },
    ]);
    await expect.poll(async () => (await status(runId)).reason).toBe('Waiting for the queue research to admit it.');
    await kubectl(['patch', 'job', `trainplane-${runId}-pool-0`, '-p', '{"spec":{"suspend":false}}']);
    await setPod(runId, '0', 'Pending', { waiting: { reason: 'InvalidImageName' } });
    expect(await ended(runId)).toMatchObject({
      state: 'failed',
      reason: expect.stringContaining('cannot pull its image'),
    });
    const pools = `submit ${site.experiment('true')} --profile a=queued:1 --profile b=queued:1`;
    expect(await site.refusal(pools)).toMatchObject({
      code: 'profile_invalid',
      message: expect.stringContaining('Kueue'),
    });
  });

  test.each([
    [{ reason: 'OOMKilled' }, {}, 'Rank 0 was killed for memory (OOMKilled)'],
    [{}, { reason: 'Evicted', message: 'The node was low on disk.' }, 'Rank 0: Evicted. The node was low on disk.'],
  ])('what the kubelet did to a pod is the reason: %j %j', async (container, pod, reason) => {
    const { runId, runner } = await begin('');
    await runner.launch();
    await setPod(runId, '0', 'Failed', { terminated: { exitCode: 137, ...container } }, pod);
    await runner.exit(exit('failed', 137));
    await setPod(runId, 'runner', 'Succeeded', { terminated: { exitCode: 0 } });
    expect(await ended(runId)).toMatchObject({
      state: 'failed',
      exit_code: 137,
      reason: expect.stringContaining(reason),
    });
  });

  test("a runner may have only its own run's folders mounted, and its crash is told", async () => {
    const { runId, runner } = await begin('');
    const mounts = [{ source: site.home.storage, access: 'read' as const }];
    await expect(runner.startNodes({ stage: 'job', runner: '', token: '', mounts })).rejects.toThrow(
      "is not this run's to mount",
    );
    await setPod(runId, 'runner', 'Failed', { terminated: { exitCode: 126, message: 'exec format error' } });
    expect((await ended(runId)).reason).toBe('The runner exited with code 126 in Kubernetes. exec format error');
  });

  test('a Job whose pods are forbidden says so, and can be stopped', async () => {
    await kubectl('label namespace default pod-security.kubernetes.io/enforce=restricted');
    const runId = await site.start(`submit ${site.experiment('true')}`);
    await expect.poll(async () => (await status(runId)).reason).toMatch(/FailedCreate.*violates PodSecurity/s);
    await site.api().stop(runId);
    expect(await ended(runId)).toMatchObject({ state: 'stopped', reason: 'Stopped by admin.' });
  });

  test('its health check passes, and names what the account may not do', async () => {
    expect(await site.api().executors()).toEqual([{ executor: 'kubernetes', problem: null }]);
    configure({}, { namespace: 'kube-public' });
    expect((await site.api().executors())[0]?.problem).toContain('may not create jobs');
    configure({}, { kubeconfig: '/no/such/file' });
    expect((await site.api().executors())[0]?.problem).toMatch(/ENOENT.*executors\.kubernetes\.kubeconfig/);
  });
});

const STORAGE = { accessModes: ['ReadWriteMany'], storageClassName: '' };
const BOUND_CLAIM = [
  {
    apiVersion: 'v1',
    kind: 'PersistentVolume',
    metadata: { name: 'storage' },
    spec: { ...STORAGE, capacity: { storage: '1Gi' }, hostPath: { path: '/storage' } },
  },
  {
    apiVersion: 'v1',
    kind: 'PersistentVolumeClaim',
    metadata: { name: 'storage' },
    spec: { ...STORAGE, resources: { requests: { storage: '1Gi' } } },
  },
];
