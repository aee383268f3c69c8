import { stringify } from 'yaml';
import { packFiles } from '../../archives/archive.ts';
import type { ApiClient } from '../../client/api-client.ts';
import type { Preview, SubmissionInput } from '../../contract/api/submission.ts';
import type { Operation } from '../../contract/operation.ts';
import { endpointEval, endpointRollout } from '../../recipes/builtin/endpoint.ts';
import { formatBytes } from '../../text/sizes.ts';
import { connect } from '../connection/connection.ts';
import { facts } from '../output/layout.ts';
import { type CommandResult, warn } from '../output/result.ts';
import { type Experiment, findExperiment } from '../project/experiment.ts';
import { type EndpointFlags, requireNoEndpointFlags, withEndpointExperiment } from './endpoint-experiment.ts';
import { type Draft, draftSubmission, type SubmitFlags } from './submission.ts';
import { afterSubmitting } from './submitted.ts';

export type JobFlags = SubmitFlags & EndpointFlags & { wait?: boolean; dryRun?: boolean };

/** With no experiment's name, it evaluates an endpoint. */
export function submitJob(name: string | undefined, operation: Operation, flags: JobFlags): Promise<CommandResult> {
  if (name === undefined)
    return withEndpointExperiment(endpointEval, flags, {}, (experiment) =>
      submit(experiment, operation, { profile: ['cpu'], ...flags }),
    );
  requireNoEndpointFlags(flags);
  return submit(findExperiment(name), operation, flags);
}

export function submitRollout({ samples, ...flags }: JobFlags): Promise<CommandResult> {
  return withEndpointExperiment(endpointRollout, flags, { samples }, (experiment) =>
    submit(experiment, 'train', { profile: ['cpu'], ...flags }),
  );
}

async function submit(experiment: Experiment, operation: Operation, flags: JobFlags): Promise<CommandResult> {
  const draft = await draftSubmission(experiment, operation, flags);
  warn(draft.warnings);
  const { api } = await connect();
  const submission = await uploadDraft(api, experiment, draft);
  return flags.dryRun
    ? dryRun(draft, await api.preview(submission))
    : afterSubmitting(api, await api.submit(submission), flags.wait);
}

/** Uploads the draft's files, which completes its submission. */
export async function uploadDraft(api: ApiClient, { project }: Experiment, draft: Draft): Promise<SubmissionInput> {
  const paths = draft.files.map(({ path }) => path);
  const { digest } = await api.uploadPackage(packFiles(project.root, paths));
  return { ...draft.submission, package_digest: digest };
}

function dryRun({ files, warnings }: Draft, preview: Preview): CommandResult {
  warn(preview.warnings);
  const sections = {
    Spec: stringify(preview.spec, { lineWidth: 0 }).trimEnd(),
    Then: preview.follow_ups.map((step) => step.operation).join('\n'),
    Variables: Object.entries(preview.variables)
      .map(([variable, value]) => `${variable}=${value}`)
      .join('\n'),
    Files: facts(Object.fromEntries(files.map(({ path, size }) => [path, formatBytes(size)]))),
  };
  const text = Object.entries(sections).flatMap(([title, body]) => (body ? [`# ${title}\n${body}\n`] : []));
  return {
    json: { ...preview, files, warnings: [...warnings, ...preview.warnings] },
    text: [...text, 'Nothing was submitted.'].join('\n'),
  };
}
