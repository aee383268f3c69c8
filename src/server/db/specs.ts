import type { JobSpec } from '../../contract/job-spec.ts';
import type { RunRow } from './tables.ts';

export const specOf = (run: Pick<RunRow, 'spec'>): JobSpec => JSON.parse(run.spec);
export const followUpsOf = (run: RunRow): JobSpec[] => JSON.parse(run.follow_ups);
