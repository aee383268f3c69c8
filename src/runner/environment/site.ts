import { join } from 'node:path';
import type { JobSpec, ServedEnvironment } from '../../contract/job-spec.ts';
import { formatReference } from '../../contract/reference.ts';
import type { EnvironmentSite } from '../../episode-server/load.ts';
import type { RunnerContext } from '../context/context.ts';
import { fetchArchive } from '../context/fetch.ts';

export type Access = Pick<EnvironmentSite, 'confinement' | 'judge' | 'sandbox' | 'workspaces' | 'verifierToken'>;

export function bundleDirOf({ privateDir }: RunnerContext, position = 0): string {
  return join(privateDir, `environment${position || ''}`);
}

/** Each environment of a mix gets folders of its own, so that no plugin sees another's files. */
export async function fetchSite(
  context: RunnerContext,
  spec: JobSpec,
  environment: ServedEnvironment,
  position: number,
  access: Access,
  signal: AbortSignal,
): Promise<EnvironmentSite> {
  const { privateDir, config } = context;
  const ref = formatReference(environment);
  const bundleDir = bundleDirOf(context, position);
  const label = `The environment ${ref}`;
  await fetchArchive(context, { label, digest: environment.archive_digest, into: bundleDir }, signal);
  return {
    ref,
    weight: environment.weight,
    serving: environment.serving,
    digest: environment.digest,
    bundleDir,
    scratchDir: join(privateDir, `plugins${position || ''}`),
    requirementsCache: config.requirementsCache,
    runtime: spec.runtime,
    ...access,
    rubricScorer: access.judge && { url: `${access.judge.endpoint}/rubric`, token: access.judge.token },
    samples: spec.evaluation?.samples,
    limit: spec.evaluation?.limit,
    selection: environment.selection,
    tag: config.runId,
  };
}
