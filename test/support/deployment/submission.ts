import { join } from 'node:path';
import { packFiles } from '../../../src/archives/archive.ts';
import { draftSubmission } from '../../../src/cli/jobs/submission.ts';
import { findExperiment } from '../../../src/cli/project/experiment.ts';
import type { SubmissionInput } from '../../../src/contract/api/submission.ts';
import type { Deployment } from './deployment.ts';

/** What `tp submit` would send, with its package uploaded, for tests that call the API themselves. */
export async function submissionOf(site: Deployment, name: string, user?: string): Promise<SubmissionInput> {
  const { submission, files } = await draftSubmission(
    findExperiment(join(site.project, 'experiments', name)),
    'train',
    {},
  );
  const archive = packFiles(
    site.project,
    files.map(({ path }) => path),
  );
  return { ...submission, package_digest: (await site.api(user).uploadPackage(archive)).digest };
}
