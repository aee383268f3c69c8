import type * as queue from '../contract/api/queue.ts';
import type { QuotaInUse } from '../contract/api/quotas.ts';
import type * as runs from '../contract/api/runs.ts';
import type { Resumption } from '../contract/api/submission.ts';
import type * as sweeps from '../contract/api/sweeps.ts';
import { type JsonTransport, runPath, segment, verbsOf } from './calls.ts';

/** The calls that steer the queue, and say who used it. */
export function queueApi(http: JsonTransport) {
  const { get, post } = verbsOf(http);
  return {
    stopSweep: (id: string) => post<sweeps.StoppedSweep>(`/api/sweeps/${segment(id)}/stop`),
    stop: (id: string) => post<runs.RunDetail>(runPath(id, '/stop')),
    resumeWith: (id: string, changes: Resumption) => post<runs.SubmittedRun>(runPath(id, '/resume'), changes),
    cancelAll: (request: queue.CancelRequest = {}) => post<queue.Cancelled>('/api/runs/cancel-all', request),
    quotas: () => get<QuotaInUse[]>('/api/quotas'),
    maintenance: () => get<queue.Maintenance>('/api/maintenance'),
    drain: (reason?: string) => post<queue.Maintenance>('/api/maintenance/drain', { reason }),
    resumeQueue: () => post<queue.Maintenance>('/api/maintenance/resume'),
    usage: (query: queue.UsageQuery) => get<queue.UsageReport>('/api/usage', query),
  };
}
