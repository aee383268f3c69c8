import type { ApiClient } from '../../client/api-client.ts';
import type { Run } from '../../contract/api/runs.ts';
import { parseRewardSeriesName, rewardSeriesTitle } from '../../contract/reward-series.ts';
import { type Curve, curveText } from '../output/curves.ts';
import { type CommandResult, wantsJson } from '../output/result.ts';
import { overviewOf, readCurves, scoredSeries } from './job-curves.ts';

interface Flags {
  components?: boolean;
  groups?: boolean;
}

export async function rewards(client: ApiClient, run: Run, flags: Flags): Promise<CommandResult> {
  const all = await scoredSeries(client, run);
  const isOverview = !flags.components && !flags.groups;
  if (isOverview && !wantsJson()) {
    const howToDraw = '--components and --groups draw all of these in full.';
    const texts = await overviewOf(client, run, all, { titleOf: rewardSeriesTitle, howToDraw });
    return { json: undefined, text: texts.join('\n\n') || `${run.run_id} has no rewards that were scored here.` };
  }
  const wanted = { reward: isOverview, component: flags.components, group: flags.groups, metric: false };
  const curves = await readCurves(
    client,
    run,
    all.filter(({ kind }) => wanted[kind]),
  );
  return {
    json: curves.map(curveJson),
    text: curves.map((curve) => curveText(curve)).join('\n\n') || whyNone(run, flags),
  };
}

/** `by` is `step`, `validation` or `episode`. `environment` is null unless the curve is of one environment of a mix. */
function curveJson({ series: { kind, name }, buckets }: Curve) {
  const { by, environment = null, label } = parseRewardSeriesName(name);
  return { by, environment, ...(kind !== 'reward' && { [kind]: label }), buckets };
}

function whyNone({ run_id, operation }: Run, { components, groups }: Flags): string {
  if (operation === 'eval')
    return `${run_id} is an evaluation. "tp job status ${run_id}" has its components and groups.`;
  const hints = [
    components && 'A verifier gives components by returning {reward, components}.',
    groups && "Tasks are grouped by the column that the manifest's tasks.group_by names.",
  ];
  return [`${run_id} has no such curves.`, ...hints].filter(Boolean).join(' ');
}
