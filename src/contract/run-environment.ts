// How to ask a spec about its environments.
import { TrainplaneError } from './errors.ts';
import type { JobEnvironment, JobSpec, RemoteEnvironment, ServedEnvironment } from './job-spec.ts';
import type { Protocol } from './manifest.ts';
import type { Split } from './operation.ts';
import { formatReference } from './reference.ts';

type HasEnvironments = Pick<JobSpec, 'environments'>;

/** What users are told of an environment, whoever serves it. */
export interface RunEnvironment {
  ref: string;
  version: string;
  digest: string;
  protocol: Protocol;
  split: Split;
}

export const REMOTE_SPLIT_NOTICE =
  "The remote service keeps this split, and Trainplane does not. The rewards are the service's own: its episodes are neither seen nor scored here.";

export function servedEnvironments({ environments }: HasEnvironments): ServedEnvironment[] {
  return environments.filter(isServed);
}

export function remoteEnvironments({ environments }: HasEnvironments): RemoteEnvironment[] {
  return environments.filter((environment): environment is RemoteEnvironment => !isServed(environment));
}

/** For code that can handle only one environment. It throws on several, so that none is silently left out. */
export function soleEnvironment({ environments }: HasEnvironments): JobEnvironment | null {
  const [first = null, ...others] = environments;
  if (others.length === 0) return first;
  const names = environments.map(formatReference).join(', ');
  throw new TrainplaneError('failed', `This works with one environment, and the run has several: ${names}.`);
}

/** The run's one environment, unless that is remote. */
export function soleServedEnvironment(spec: HasEnvironments): ServedEnvironment | null {
  const environment = soleEnvironment(spec);
  return environment && isServed(environment) ? environment : null;
}

/** The run's one environment, if that is remote. */
export function soleRemoteEnvironment(spec: HasEnvironments): RemoteEnvironment | null {
  const environment = soleEnvironment(spec);
  return environment && !isServed(environment) ? environment : null;
}

/** The run's one environment, if that is given to the job as NeMo Gym's files. No mix has such a one. */
export function gymEnvironment(spec: HasEnvironments): ServedEnvironment | null {
  return servedEnvironments(spec).find(({ harness }) => harness) ?? null;
}

export function describeEnvironment(environment: JobEnvironment): RunEnvironment {
  const { version, digest } = environment;
  const ref = formatReference(environment);
  return isServed(environment)
    ? { ref, version, digest, protocol: environment.protocol, split: environment.serving.split }
    : { ref, version, digest, protocol: 'openenv-remote', split: environment.split };
}

/** False where the platform sees none of the episodes. */
export function isScoredHere({ protocol }: Pick<RunEnvironment, 'protocol'>): boolean {
  return protocol !== 'openenv-remote';
}

export function isServed(environment: JobEnvironment): environment is ServedEnvironment {
  return 'serving' in environment;
}
