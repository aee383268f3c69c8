import type * as runs from '../contract/api/runs.ts';
import type * as sweeps from '../contract/api/sweeps.ts';
import { type JsonTransport, runPath, segment, verbsOf } from './calls.ts';

/** The calls that steer the queue, and say who used it. */
export function queueApi(http: JsonTransport) {
  const { post } = verbsOf(http);
  return {
    stopSweep: (id: string) => post<sweeps.StoppedSweep>(`/api/sweeps/${segment(id)}/stop`),
    stop: (id: string) => post<runs.RunDetail>(runPath(id, '/stop')),
  };
}
