import { messageOf } from '../../contract/errors.ts';
import type { JobSpec } from '../../contract/job-spec.ts';
import { parseSpec, parseSpecs, withVersion1Fields } from '../../contract/stored-spec.ts';
import type { RunRow } from './tables.ts';

export function specOf(run: Pick<RunRow, 'id' | 'spec'>): JobSpec {
  return parseSpec(run.spec, `The spec of ${run.id}`);
}

/** For code that goes through everyone's runs, which one unreadable spec must not stop. */
export function specOrProblem(run: Pick<RunRow, 'id' | 'spec'>): JobSpec | string {
  try {
    return specOf(run);
  } catch (error) {
    return messageOf(error);
  }
}

export function followUpsOf(run: RunRow): JobSpec[] {
  return parseSpecs(run.follow_ups, `The spec of a step that follows ${run.id}`);
}

export function specColumns(spec: JobSpec, followUps: JobSpec[]): Pick<RunRow, 'spec' | 'follow_ups'> {
  return {
    spec: JSON.stringify(withVersion1Fields(spec)),
    follow_ups: JSON.stringify(followUps.map(withVersion1Fields)),
  };
}
