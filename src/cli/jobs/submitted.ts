import type { ApiClient } from '../../client/api-client.ts';
import type { RunDetail, SubmittedRun } from '../../contract/api/runs.ts';
import { runPage } from '../../contract/console-path.ts';
import { isScoredHere } from '../../contract/run-environment.ts';
import { isFinal } from '../../contract/run-state.ts';
import { facts } from '../output/layout.ts';
import { environmentsText, mixTable } from '../output/mix.ts';
import { reportFacts } from '../output/report.ts';
import { type CommandResult, note, wantsJson, warn } from '../output/result.ts';
import { episodeSummary, operationOf, shapeOf } from '../output/runs.ts';
import { printLog } from './follow.ts';

/** The outcome of a command that has queued a run. With `wait`, that is once the run and its `--then` steps end. */
export async function afterSubmitting(
  api: ApiClient,
  run: SubmittedRun,
  wait: boolean | undefined,
): Promise<CommandResult> {
  const headline = `Submitted ${run.run_id}: ${operationOf(run)} ${run.experiment} on ${shapeOf(run)}${run.environment ? `, with ${environmentsText(run)}` : ''}.`;
  // A server of an earlier release sends none.
  const { warnings = [] } = run;
  warn([...warnings, ...(await doubtsAbout(api, run))]);
  const url = api.serverUrl() + runPage(run.run_id);
  if (!wait) {
    const waitsFor = run.state === 'queued' && run.reason ? [run.reason] : [];
    const follow = `Follow it with "tp job logs ${run.run_id}", or at ${url}`;
    return { json: { ...run, url }, text: [headline, ...waitsFor, follow].join('\n') };
  }
  note(`${headline} Ctrl-C leaves it running.\nWatch it at ${url}`);
  const ended = await watch(api, run.run_id);
  const all = [ended];
  for (const stepId of ended.follow_up_run_ids) all.push(await watch(api, stepId));
  return {
    json: { ...ended, url: api.serverUrl() + runPage(ended.run_id), warnings, steps: all.slice(1) },
    text: all.map(verdict).join('\n'),
    failed: all.some(({ state }) => state !== 'succeeded'),
  };
}

async function doubtsAbout(
  api: ApiClient,
  { operation, follow_ups, follow_up_environments, environment, environments = [], lineage }: RunDetail,
): Promise<string[]> {
  const isUnscored = !environment && [operation, ...follow_ups].includes('eval');
  const unevaluated = environments.filter(
    ({ ref }) => follow_ups.includes('eval') && !follow_up_environments.includes(ref),
  );
  const input = lineage.input_run_id ? await api.run(lineage.input_run_id) : undefined;
  return [
    isUnscored ? 'the evaluation has no --environment, so nothing will be scored.' : [],
    unevaluated.map(({ ref }) => `${ref} has no eval split, so --then eval leaves it out.`),
    input && !isFinal(input.state)
      ? `${input.run_id} is ${input.state}, so its output may change while this run reads it.`
      : [],
  ].flat();
}

async function watch(api: ApiClient, runId: string): Promise<RunDetail> {
  return api.run(await printLog(api, runId, wantsJson() ? process.stderr : process.stdout, { untilEnd: true }));
}

function verdict(run: RunDetail): string {
  const hasEpisodes = run.environment && isScoredHere(run.environment);
  const episodes = hasEpisodes && run.exit_code !== null ? ` Episodes: ${episodeSummary(run)}.` : '';
  const [reason] = run.reason?.split('\n') ?? [];
  const headline = `${run.run_id} (${operationOf(run)}) ${run.state}.${reason ? ` ${reason}` : ''}${episodes}`;
  return [headline, mixTable(run), run.report && facts(reportFacts(run.report))].filter(Boolean).join('\n');
}
