import type { V1PodStatus } from '@kubernetes/client-node';
import { expect, test } from 'vitest';
import { jobStatusOf } from './job-status.ts';
import { PART_LABEL } from './manifests.ts';

const metadata = { labels: { [PART_LABEL]: 'runner' } };
const failed = (reason: string, message = ''): V1PodStatus => ({ phase: 'Failed', reason, message });
const disrupted = (reason: string): V1PodStatus => ({
  phase: 'Running',
  conditions: [{ type: 'DisruptionTarget', status: 'True', reason }],
});

test.each([
  [disrupted('PreemptionByScheduler'), 'preempted'],
  [disrupted('EvictionByEvictionAPI'), 'preempted'],
  [failed('Terminated', 'Pod was terminated in response to imminent node shutdown.'), 'node_lost'],
  [failed('Evicted', 'The node was low on resource: memory.'), undefined],
  [failed('Evicted', 'Pod ephemeral local storage usage exceeds the total limit of containers 1Gi.'), undefined],
  [failed('DeadlineExceeded'), undefined],
])('a pod with the status %j has the outside cause %s', (status, cause) => {
  const { termination } = jobStatusOf(
    { jobs: [{ metadata }], pods: [{ metadata, status }], jobsMade: 1, warnings: [] },
    0,
  );
  expect([typeof termination?.reason, termination?.cause]).toEqual(['string', cause]);
});
