// A run's status for each of its environments. With only one, that is the status of the whole run.
import type { Run, RunDetail } from '../../contract/api/runs.ts';
import { FAULT_SOURCES } from '../../contract/episode-endings.ts';
import type { JobEnvironment, JobSpec } from '../../contract/job-spec.ts';
import { isMix } from '../../contract/mix.ts';
import { formatReference } from '../../contract/reference.ts';
import { describeEnvironment, isServed } from '../../contract/run-environment.ts';
import type { GenerationTotals, RunRow } from '../db/tables.ts';
import { generationView } from '../records/generation-totals.ts';
import { type Group, groupsView } from '../records/groups.ts';
import { type Counts, countsIn, episodesView } from '../records/totals.ts';

export function environmentView(run: RunRow, spec: JobSpec, one: JobEnvironment): Run['environments'][number] {
  return {
    ...describeEnvironment(one),
    selection: isServed(one) && one.selection ? { count: one.selection.count, of: one.task_count } : undefined,
    weight: (isServed(one) && one.weight) || 1,
    episodes: episodesView(countsOf(run, spec, one)),
  };
}

export function environmentDetails(
  run: RunRow,
  spec: JobSpec,
  groups: Group[],
  generation: GenerationTotals[],
): RunDetail['environments'] {
  return spec.environments.map((one) => {
    const view = environmentView(run, spec, one);
    return {
      ...view,
      groups: groupsView(groups.filter(({ environment }) => environment === null || environment === view.ref)),
      generation: generationView(generation.filter(({ environment }) => !environment || environment === view.ref)),
      faults: faultsView(countsOf(run, spec, one)),
      rubric: isServed(one) && one.rubric ? formatReference(one.rubric) : null,
    };
  });
}

export function faultsView({ faults }: Counts): RunDetail['faults'] {
  return { ...Object.fromEntries(FAULT_SOURCES.map((source) => [source, 0])), ...JSON.parse(faults) };
}

function countsOf(run: RunRow, spec: JobSpec, environment: JobEnvironment): Counts {
  return isMix(spec) ? countsIn(run, formatReference(environment)) : run;
}
