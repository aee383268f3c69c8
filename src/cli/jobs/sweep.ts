import type { ApiClient } from '../../client/api-client.ts';
import type { SubmittedSweep } from '../../contract/api/sweeps.ts';
import { WHOLE_SWEEP } from '../../contract/sweep-standings.ts';
import { findRecipe } from '../../recipes/catalog/catalog.ts';
import { resolveConfig } from '../../recipes/config.ts';
import { connect } from '../connection/connection.ts';
import { count, facts } from '../output/layout.ts';
import { type CommandResult, note, warn } from '../output/result.ts';
import { settingsText } from '../output/settings.ts';
import { sweepResult } from '../output/sweep.ts';
import { findExperiment } from '../project/experiment.ts';
import { untilEnded } from './follow.ts';
import { readAxis, type TrySettings, warningsOf } from './grid.ts';
import { type Draft, draftSubmission } from './submission.ts';
import { type JobFlags, uploadDraft } from './submit-job.ts';

export type SweepFlags = JobFlags & { setGrid: string[] };

export async function submitSweep(name: string, flags: SweepFlags): Promise<CommandResult> {
  const experiment = findExperiment(name);
  const draft = await draftSubmission(experiment, 'train', flags);
  const trySettings = trialsOn(draft);
  const grid = flags.setGrid.map((text) => readAxis(text, trySettings));
  warn([...new Set([...draft.warnings, ...warningsOf(grid, trySettings)])]);
  const { api } = await connect();
  const request = { submission: await uploadDraft(api, experiment, draft), grid };
  if (flags.dryRun) {
    const runs = await api.previewSweep(request);
    warn([...new Set(runs.flatMap(({ warnings }) => warnings))]);
    const lines = runs.map(({ settings }) => settingsText(settings));
    return {
      json: { runs },
      text: [...lines, `All ${runs.length} would be admitted. Nothing was submitted.`].join('\n'),
    };
  }
  const sweep = await api.submitSweep(request);
  warn(sweep.warnings);
  const { sweep_id, run_ids, settings } = sweep;
  const text = [
    `Submitted ${sweep_id}: ${count(run_ids.length, 'run')} of ${experiment.name}.`,
    facts(Object.fromEntries(run_ids.map((id, position) => [id, settingsText(settings[position] ?? {})]))),
    `Rank them with "tp job ls --sweep ${sweep_id}", or stop them with "tp job stop-sweep ${sweep_id}".`,
  ].join('\n');
  if (!flags.wait) return { json: sweep, text };
  note(`${text}\nCtrl-C leaves them running.`);
  return waitForAll(api, sweep);
}

function trialsOn({ submission }: Draft): TrySettings {
  const recipe = findRecipe(submission.recipe.name);
  return (more) => {
    try {
      return resolveConfig(recipe, { ...submission, set: [...(submission.set ?? []), ...more] });
    } catch {
      return undefined;
    }
  };
}

async function waitForAll(api: ApiClient, sweep: SubmittedSweep): Promise<CommandResult> {
  let failed = false;
  const waitingFor = [...sweep.run_ids];
  for (const id of waitingFor) {
    const { run_id, state, reason, operation, follow_up_run_ids } = await untilEnded(api, id);
    note(`${run_id} (${operation}) ${state}. ${reason?.split('\n')[0] ?? ''}`.trimEnd());
    failed ||= state !== 'succeeded';
    waitingFor.push(...follow_up_run_ids);
  }
  const { json: runs, text } = sweepResult(await api.runs({ sweep: sweep.sweep_id, limit: WHOLE_SWEEP }));
  return { json: { ...sweep, runs }, text, failed };
}
