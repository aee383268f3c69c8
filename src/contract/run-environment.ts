import type { JobSpec } from './job-spec.ts';
import type { Protocol } from './manifest.ts';
import type { Split } from './operation.ts';
import { formatReference } from './reference.ts';

export interface RunEnvironment {
  ref: string;
  version: string;
  digest: string;
  protocol: Protocol;
  split: Split;
}

/** A run's environment, whoever serves it. */
export function environmentOf(spec: Pick<JobSpec, 'environment' | 'remote_environment'>): RunEnvironment | null {
  const { environment: served, remote_environment: remote } = spec;
  const found = served
    ? { ...served, split: served.serving.split }
    : remote && { ...remote, protocol: 'openenv-remote' as const };
  if (!found) return null;
  const { version, digest, protocol, split } = found;
  return { ref: formatReference(found), version, digest, protocol, split };
}

export const REMOTE_SPLIT_NOTICE =
  'The remote service keeps this split, and Trainplane does not. Its episodes are neither seen nor scored here.';
