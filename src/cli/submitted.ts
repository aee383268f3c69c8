import type { ApiClient } from '../client/api-client.ts';
import type { RunDetail } from '../contract/api/runs.ts';
import { followLog, writerTo } from './follow.ts';
import { note, type Outcome, wantsJson, warn } from './output/outcome.ts';
import { episodeSummary } from './output/runs.ts';

/** The outcome of a command that has queued a run. With `wait`, that is once the run and its `--then` steps end. */
export async function afterSubmitting(api: ApiClient, run: RunDetail, wait: boolean | undefined): Promise<Outcome> {
  const shape = run.gpus > 0 ? `${run.profile}:${run.gpus}` : run.profile;
  const headline = `Submitted ${run.run_id}: ${run.operation} ${run.experiment} on ${shape}${run.environment ? `, with ${run.environment.ref}` : ''}.`;
  if (run.operation === 'eval' && !run.environment)
    warn(['This evaluation has no --environment, so nothing will be scored.']);
  if (!wait) {
    const waitsFor = run.state === 'queued' && run.reason ? [run.reason] : [];
    return { json: run, text: [headline, ...waitsFor, `Follow it with "tp job logs ${run.run_id}".`].join('\n') };
  }
  note(`${headline} Ctrl-C leaves it running.`);
  const ended = await watch(api, run.run_id);
  const all = [ended];
  for (const stepId of ended.follow_up_run_ids) all.push(await watch(api, stepId));
  return { json: ended, text: all.map(verdict).join('\n'), failed: all.some(({ state }) => state !== 'succeeded') };
}

async function watch(api: ApiClient, runId: string): Promise<RunDetail> {
  await followLog(api, runId, { untilEnd: true, write: writerTo(wantsJson() ? process.stderr : process.stdout) });
  return api.run(runId);
}

function verdict(run: RunDetail): string {
  const episodes = run.environment && run.exit_code !== null ? ` Episodes: ${episodeSummary(run)}.` : '';
  const [reason] = run.reason?.split('\n') ?? [];
  return `${run.run_id} (${run.operation}) ${run.state}.${reason ? ` ${reason}` : ''}${episodes}`;
}
