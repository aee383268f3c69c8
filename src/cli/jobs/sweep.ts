import { isNode, isScalar, isSeq, type ParsedNode, parseDocument } from 'yaml';
import type { ApiClient } from '../../client/api-client.ts';
import type { SubmittedSweep, SweepRequest } from '../../contract/api/sweeps.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import { findRecipe } from '../../recipes/catalog/catalog.ts';
import { resolveConfig } from '../../recipes/config.ts';
import { connect } from '../connection/connection.ts';
import { count, facts } from '../output/layout.ts';
import { type CommandResult, note, warn } from '../output/result.ts';
import { settingsText } from '../output/settings.ts';
import { sweepResult, WHOLE_SWEEP } from '../output/sweep.ts';
import { findExperiment } from '../project/experiment.ts';
import { untilEnded } from './follow.ts';
import { type Draft, draftSubmission } from './submission.ts';
import { type JobFlags, uploadDraft } from './submit-job.ts';

export type SweepFlags = JobFlags & { setGrid: string[] };

export async function submitSweep(name: string, flags: SweepFlags): Promise<CommandResult> {
  const grid = flags.setGrid.map(readAxis);
  const experiment = findExperiment(name);
  const draft = await draftSubmission(experiment, 'train', flags);
  warn([...new Set([...draft.warnings, ...unknownKeys(draft, grid)])]);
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

/** The values are split as a YAML list is, so a comma inside brackets or quotes stays in its value. */
export function readAxis(text: string): SweepRequest['grid'][number] {
  const [, key, spelt] = /^([^=]+)=(.+)$/s.exec(text) ?? [];
  const source = `[${spelt}]`;
  const { contents, errors } = parseDocument(source);
  const isList = errors.length === 0 && isSeq(contents) && contents.range[1] === source.length;
  if (!key || !isList || !contents.items.every(isNode))
    throw new TrainplaneError(
      'usage',
      `--set-grid ${text}: write key=a,b, as in learning_rate=1e-5,3e-5. Put quotes around a value that has a comma, a colon or a bracket.`,
    );
  return { key, values: contents.items.map((item) => spellingOf(item, source)) };
}

function spellingOf(item: ParsedNode, source: string): string {
  const spelling = source.slice(item.range[0], item.range[1]).trim();
  // `--set` takes text without quotes, unless it would then be read as something else, such as a number.
  return isScalar(item) && item.source !== undefined && !/^([\d.[{+-]|(true|false|null)$)/.test(item.source)
    ? item.source
    : spelling;
}

/** A misspelt key would make every run the same. What else is wrong is left to the server, which names the combination. */
function unknownKeys({ submission }: Draft, grid: SweepRequest['grid']): string[] {
  const set = [...(submission.set ?? []), ...grid.map(({ key, values }) => `${key}=${values[0]}`)];
  try {
    return resolveConfig(findRecipe(submission.recipe.name), { ...submission, set }).warnings;
  } catch {
    return [];
  }
}

async function waitForAll(api: ApiClient, sweep: SubmittedSweep): Promise<CommandResult> {
  let failed = false;
  const waitingFor = [...sweep.run_ids];
  for (const id of waitingFor) {
    const { state, reason, operation, follow_up_run_ids } = await untilEnded(api, id);
    note(`${id} (${operation}) ${state}. ${reason?.split('\n')[0] ?? ''}`.trimEnd());
    failed ||= state !== 'succeeded';
    waitingFor.push(...follow_up_run_ids);
  }
  const { json: runs, text } = sweepResult(await api.runs({ sweep: sweep.sweep_id, limit: WHOLE_SWEEP }));
  return { json: { ...sweep, runs }, text, failed };
}
