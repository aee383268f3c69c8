// Real pods, under a real kubelet and containerd. ".ci/full kubernetes-pods -t demo" trains the demo on them.
import { describe, expect, test } from 'vitest';
import { containersContract } from '../support/executors/containers-contract.ts';
import { executorContract } from '../support/executors/executor-contract.ts';
import { kubernetesForSuite } from '../support/executors/kubernetes-site.ts';
import { nodesContract } from '../support/executors/nodes-contract.ts';
import { lacks } from '../support/machine/needs.ts';
import { killRunner } from '../support/machine/processes.ts';

describe.skipIf(await lacks('root', 'containerd', 'docker', 'network namespaces'))('the Kubernetes executor', () => {
  const { site, kubectl, configure } = kubernetesForSuite({ kubelet: true });
  const ofRun = (runId: string) => `--selector trainplane/run=${runId}`;

  executorContract({
    site,
    isolation: 'container',
    cancel: (runId) => kubectl(`delete jobs ${ofRun(runId)}`),
    killRunner,
    leftovers: (runId) => kubectl(`get jobs,pods,secrets,services ${ofRun(runId)} -o name`),
  });
  nodesContract(site);
  containersContract(site, configure);

  test('an image that cannot be pulled is the reason, at first for waiting and then for failing', async () => {
    configure({}, { pull_patience: 10 });
    const runId = await site.start(`submit ${site.experiment('true')} --image 127.0.0.1:9/absent:1`);
    const reason = expect.stringContaining('Rank 0 cannot pull its image 127.0.0.1:9/absent:1');
    await expect.poll(() => site.api().run(runId)).toMatchObject({ state: 'starting', reason });
    expect(await site.ended(runId)).toMatchObject({ state: 'failed', reason });
  });

  test('the demo trains on pods', async () => {
    const { before, after, runs } = await site.json('demo');
    console.log(`Held-out score on pods: ${before.toFixed(2)} before training, ${after.toFixed(2)} after.`);
    expect(await site.api().run(runs.training)).toMatchObject({
      isolation: 'container',
      spec: { resources: { executor: 'kubernetes' } },
    });
    expect(before).toBeLessThan(0.3);
    expect(after).toBeGreaterThan(0.9);
  });
});
