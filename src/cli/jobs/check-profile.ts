import type { ApiClient } from '../../client/api-client.ts';
import type { Finding } from '../../contract/api/operations.ts';
import type { RunDetail } from '../../contract/api/runs.ts';
import type { RuntimeStatus, SubmissionInput } from '../../contract/api/submission.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import type { JobSpec } from '../../contract/job-spec.ts';
import { findingsIn } from '../../contract/profile-check.ts';
import { profileCheck } from '../../recipes/builtin/doctor.ts';
import { findRecipe } from '../../recipes/catalog/catalog.ts';
import { note } from '../output/result.ts';
import { shapeOf } from '../output/runs.ts';
import { withTemporaryExperiment } from '../project/temporary-experiment.ts';
import { followLog } from './follow.ts';
import { draftSubmission } from './submission.ts';
import { uploadDraft } from './submit-job.ts';

const TIME_LIMIT_S = 600;

export interface ProfileFlags {
  profile: string[];
  method?: string;
}

export type ProfileFinding = Finding & { method: string; run_id: string | null };

/** Runs a job on the profile for the method that is named, or else one for each runtime that the server has. */
export async function checkProfile(api: ApiClient, { profile, method }: ProfileFlags): Promise<ProfileFinding[]> {
  const findings: ProfileFinding[] = [];
  for (const name of method ? [findRecipe(method).name] : await methodsToCheck(api, profile)) {
    const { runId, found } = await checkWith(api, profile, name);
    findings.push(...found.map((finding) => ({ ...finding, method: name, run_id: runId })));
  }
  return findings;
}

async function methodsToCheck(api: ApiClient, profile: string[]): Promise<string[]> {
  const ready: RuntimeStatus[] = [];
  for (const runtime of await api.runtimes()) {
    if (runtime.python || (runtime.image && (await runsImage(api, profile, runtime.method)))) ready.push(runtime);
  }
  const firsts = ready.filter((one) => one === ready.find(({ runtime_id }) => runtime_id === one.runtime_id));
  return firsts.length > 0 ? firsts.map(({ method }) => method) : ['custom/custom'];
}

/** Admission refuses a runtime that is only an image on a profile without containers. Other refusals are findings. */
function runsImage(api: ApiClient, profile: string[], method: string): Promise<boolean> {
  return withSubmission(api, profile, method, (submission) => api.preview(submission)).then(
    () => true,
    (error) => !(error instanceof TrainplaneError && error.code === 'runtime_unavailable'),
  );
}

async function checkWith(api: ApiClient, profile: string[], method: string) {
  let submitted: RunDetail;
  try {
    submitted = await submit(api, profile, method);
  } catch (error) {
    // A profile that does not exist is a mistake in the command, and no finding.
    if (!(error instanceof TrainplaneError && error.isRefusal) || error.code === 'not_found') throw error;
    return { runId: null, found: [problem(`Such a job is refused. ${error.message}`)] };
  }
  const runId = submitted.run_id;
  note(`Checking ${shapeOf(submitted)} for ${method}, as ${runId}. Ctrl-C leaves it running.`);
  let log = '';
  await followLog(api, runId, { untilEnd: true, write: (text) => (log += text) });
  const found = findingsIn(log);
  return { runId, found: [outcomeOf(await api.run(runId), method, found), ...found] };
}

function submit(api: ApiClient, profile: string[], method: string): Promise<RunDetail> {
  return withSubmission(api, profile, method, async (submission) =>
    api.submit({ ...submission, time_limit_s: await timeLimitOf(api, submission) }),
  );
}

function withSubmission<Result>(
  api: ApiClient,
  profile: string[],
  method: string,
  use: (submission: SubmissionInput) => Promise<Result>,
): Promise<Result> {
  const outline = { project: 'doctor', name: 'doctor', recipe: profileCheck, config: { method } };
  return withTemporaryExperiment(outline, async (experiment) =>
    use(await uploadDraft(api, experiment, await draftSubmission(experiment, 'train', { profile }))),
  );
}

/** A check that hangs must not hold GPUs for long. A profile refuses a job that asks for more than its own limit. */
async function timeLimitOf(api: ApiClient, submission: SubmissionInput): Promise<number> {
  const { resources } = (await api.preview(submission)).spec as Pick<JobSpec, 'resources'>;
  return Math.min(TIME_LIMIT_S, resources.time_limit_s ?? TIME_LIMIT_S);
}

function outcomeOf({ run_id, state, reason, isolation }: RunDetail, method: string, found: Finding[]): Finding {
  if (state === 'succeeded') {
    const how = isolation === 'none' ? 'unconfined' : `confined (${isolation})`;
    return { name: 'job', status: 'ok', message: `${run_id} ran ${how}, as a job of ${method} would` };
  }
  const why = found.some(({ status }) => status === 'problem') ? 'The checks below say why.' : (reason ?? '');
  return problem(
    `${run_id}, for ${method}, ${state === 'failed' ? state : 'was stopped'}. ${why}\nSee "tp job logs ${run_id}".`,
  );
}

function problem(message: string): Finding {
  return { name: 'job', status: 'problem', message };
}
