import type { JobSpec } from '../../contract/job-spec.ts';
import type { Applicant } from './applicant.ts';
import { resolveResources } from './resources.ts';
import { resolveStoredResources } from './stored-resources.ts';
import { termsFor } from './terms.ts';

/** The work of a stored spec, as a new run under today's settings. Its priority and retries are not part of it. */
export async function redraft(applicant: Applicant, stored: JobSpec): Promise<JobSpec> {
  const { settings } = applicant;
  const { operation, environments, containers } = stored;
  const hasJob = stored.command.length > 0;
  const terms = await termsFor(applicant, {
    operation,
    environments,
    resources: hasJob ? resolveStoredResources(stored, settings) : resolveResources({ profiles: ['cpu'] }, settings),
    // Any submitter may name any image with --image, so the job can keep the one that wrote its checkpoints.
    image: hasJob ? { asked: containers?.image } : undefined,
  });
  return { ...stored, ...terms, priority: undefined, retries: undefined };
}

/** A run that only scores stored rollouts has no command, and none of the job's inputs. */
export function withoutJob(spec: JobSpec): JobSpec {
  return { ...spec, command: [], datasets: [], volumes: [], plugins: [], secrets: [], output_dataset: null };
}
