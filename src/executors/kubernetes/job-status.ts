// What a run's Jobs and pods say of it.
import type { CoreV1Event, V1Job, V1Pod } from '@kubernetes/client-node';
import { type JobStatus, killedForMemory, RESUME_ADVICE, type Termination } from '../executor.ts';
import { PART_LABEL } from './manifests.ts';

export interface Objects {
  jobs: V1Job[];
  pods: V1Pod[];
  /** How many Jobs have been made for it. */
  jobsMade: number;
  /** Warnings about a part that waits and does not say why. */
  warnings: CoreV1Event[];
}

const DELETED: Termination = { state: 'stopped', reason: 'It was deleted in Kubernetes.' };
const PULLING = ['ErrImagePull', 'ImagePullBackOff'];
const HOPELESS = ['InvalidImageName', 'ErrImageNeverPull', 'CreateContainerError'];
/** The reasons that a kubelet or the node controller gives a pod whose node took it away. */
const CAUSES: Record<string, Termination['cause']> = {
  Evicted: 'preempted',
  Preempting: 'preempted',
  NodeLost: 'node_lost',
  NodeShutdown: 'node_lost',
  Shutdown: 'node_lost',
  Terminated: 'node_lost',
};
/** A pod is also evicted for the memory or the disk that it used itself, and only the message tells that apart. */
const OWN_USE = /low on resource: memory|exceed(s|ed) (the|its) /;

export function jobStatusOf({ jobs, pods, jobsMade, warnings }: Objects, pullTimeoutMs: number): JobStatus {
  const runnerJob = jobs.find(isRunner);
  const runner = pods.find(isRunner);
  const hasLiveNodes = pods.some((pod) => pod !== runner && pod.status?.phase === 'Running');
  if (!runnerJob && !runner) return { runner: 'absent', hasLiveNodes, termination: DELETED };

  // Nodes end badly when their runner does.
  const runnerFirst = runner ? [runner, ...pods] : pods;
  const failure = jobs.map(failureOf).find(Boolean);
  const isDeleted = jobs.length < jobsMade || jobs.some(({ metadata }) => metadata?.deletionTimestamp);
  const phase = runner?.status?.phase ?? (runnerJob && failureOf(runnerJob) ? 'Failed' : 'Pending');
  const waitsFor = pods.map(obstacleOf).find(Boolean) ?? jobs.map(queueOf).find(Boolean) ?? warningOf(warnings);
  return {
    runner: phase === 'Pending' ? 'waiting' : ['Succeeded', 'Failed'].includes(phase) ? 'ended' : 'running',
    hasLiveNodes,
    waitsFor,
    termination: pods.map(terminationOf).find(Boolean) ?? (isDeleted ? DELETED : undefined),
    breakdown: runnerFirst.map((pod) => breakdownOf(pod, pullTimeoutMs)).find(Boolean) ?? failure,
    // A Job fails with no pod to show when that went with its node.
    isLost: runner ? stateOf(runner)?.terminated?.exitCode === 137 : phase === 'Failed',
  };
}

/** The objects whose events may say why nothing happens: a Job that has no pod, or a pod that is being set up. */
export function silentlyWaiting({ jobs, pods }: Pick<Objects, 'jobs' | 'pods'>): string | undefined {
  const hasPod = (job: V1Job) => pods.some((pod) => partOf(pod) === partOf(job));
  const job = jobs.find((one) => !one.spec?.suspend && !hasPod(one));
  return (job ?? pods.find((pod) => pod.status?.phase === 'Pending' && !obstacleOf(pod)))?.metadata?.name;
}

function obstacleOf(pod: V1Pod): string | undefined {
  const unscheduled = pod.status?.conditions?.find(({ type, status }) => type === 'PodScheduled' && status === 'False');
  if (unscheduled) return `${labelOf(pod)} cannot be scheduled: ${unscheduled.message ?? unscheduled.reason}`;
  const { reason, message = '' } = stateOf(pod)?.waiting ?? {};
  if (!reason || reason === 'ContainerCreating') return undefined;
  const what = /Image/.test(reason) ? `cannot pull its image ${pod.spec?.containers[0]?.image}` : 'cannot start';
  return `${labelOf(pod)} ${what} (${reason}). ${message}`.trim();
}

function terminationOf(pod: V1Pod): Termination | undefined {
  const { terminated } = stateOf(pod) ?? {};
  if (terminated?.reason === 'OOMKilled' && terminated.exitCode !== 0) return killedForMemory(labelOf(pod));
  const { reason, message, conditions } = pod.status ?? {};
  if (pod.status?.phase === 'Failed' && reason) {
    const cause = OWN_USE.test(message ?? '') ? undefined : CAUSES[reason];
    return { state: 'failed', reason: `${labelOf(pod)}: ${reason}. ${message} ${RESUME_ADVICE}`, cause };
  }
  const disruption = conditions?.find(({ type, status }) => type === 'DisruptionTarget' && status === 'True');
  return (
    disruption && {
      state: 'stopped',
      reason: `${labelOf(pod)} was evicted (${disruption.reason}). ${RESUME_ADVICE}`,
      cause: OWN_USE.test(disruption.message ?? '') ? undefined : 'preempted',
    }
  );
}

function breakdownOf(pod: V1Pod, pullTimeoutMs: number): string | undefined {
  const { waiting, terminated } = stateOf(pod) ?? {};
  if (terminated?.exitCode) {
    const how = terminated.exitCode === 137 ? 'was killed' : `exited with code ${terminated.exitCode}`;
    const words = terminated.message?.trim().split('\n').slice(-3).join('\n') ?? '';
    const hint = words.includes('/bootstrap')
      ? ' Its node does not see the storage root. Set executors.kubernetes.storage_claim.'
      : '';
    return `${labelOf(pod)} ${how} in Kubernetes. ${words}${hint}`.trim();
  }
  const isOverdue = Date.now() - (pod.status?.startTime?.getTime() ?? Date.now()) > pullTimeoutMs;
  const reason = waiting?.reason ?? '';
  return HOPELESS.includes(reason) || (PULLING.includes(reason) && isOverdue) ? obstacleOf(pod) : undefined;
}

function failureOf({ metadata, status }: V1Job): string | undefined {
  const failed = status?.conditions?.find(({ type, status }) => /^Fail/.test(type) && status === 'True');
  return failed && `A pod of the Job ${metadata?.name} failed, or was deleted in Kubernetes.`;
}

function queueOf({ metadata, spec }: V1Job): string | undefined {
  const queue = metadata?.labels?.['kueue.x-k8s.io/queue-name'];
  return spec?.suspend ? `Waiting for ${queue ? `the queue ${queue}` : 'Kubernetes'} to admit it.` : undefined;
}

function warningOf(warnings: CoreV1Event[]): string | undefined {
  const latest = warnings.at(-1);
  return latest && `Kubernetes cannot start it yet (${latest.reason}): ${latest.message}`;
}

const partOf = ({ metadata }: V1Pod | V1Job) => metadata?.labels?.[PART_LABEL];
const isRunner = (object: V1Pod | V1Job) => partOf(object) === 'runner';
const stateOf = (pod: V1Pod) =>
  pod.status?.containerStatuses?.find(({ name }) => ['runner', 'trainer'].includes(name))?.state;

function labelOf(pod: V1Pod): string {
  const index = pod.metadata?.annotations?.['batch.kubernetes.io/job-completion-index'];
  return isRunner(pod) ? 'The runner' : `Rank ${Number(partOf(pod)) + Number(index ?? 0)}`;
}
