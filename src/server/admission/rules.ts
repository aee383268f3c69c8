// The rules about the submitter and the deployment.

import semver from 'semver';
import { TrainplaneError } from '../../contract/errors.ts';
import { isContractVariable } from '../../contract/job-environment.ts';
import type { JobSpec, ServedEnvironment } from '../../contract/job-spec.ts';
import { formatReference } from '../../contract/reference.ts';
import { servedEnvironments } from '../../contract/run-environment.ts';
import type { Runtime } from '../../contract/runtime.ts';
import { traitsOf } from '../../environments/drivers/catalog/lookup.ts';
import { HUB_TOKEN } from '../accounts/secrets.ts';

export function requireNoReservedVariable({ env, secrets, datasets }: JobSpec): void {
  const names = [...Object.keys(env), ...secrets.filter((name) => name !== HUB_TOKEN)];
  const reserved = names.find((name) => isContractVariable(name, datasets));
  if (!reserved) return;
  const advice = /^(HF|HUGGING_FACE_HUB)_TOKEN$/.test(reserved)
    ? `Run "tp secret set ${HUB_TOKEN}" instead.`
    : 'Leave it out.';
  throw new TrainplaneError(
    'variable_reserved',
    `${reserved} is a job variable, which only the platform sets. ${advice}`,
  );
}

export function requireRuntimeForPlugins(spec: JobSpec): void {
  const problem = pythonProblemOf(spec);
  if (problem) throw new TrainplaneError('runtime_unavailable', problem);
}

/** Why the run's Python cannot score one of its environments, if it cannot. */
export function pythonProblemOf(spec: JobSpec): string | undefined {
  // In a container, plugins run with the Python of the runner's image.
  if (spec.containers) return undefined;
  return servedEnvironments(spec)
    .map((environment) => problemWith(environment, spec.runtime))
    .find(Boolean);
}

function problemWith(environment: ServedEnvironment, { python }: Runtime): string | undefined {
  const needed = traitsOf(environment.serving).needs.python;
  if (!needed) return undefined;
  const subject = `${formatReference(environment)} ${needed.because}`;
  if (!needed.atLeast) return python ? undefined : `${subject}, and no python3 was found that runs. Put one on PATH.`;
  const version = python && versionOf(python.build);
  if (version && semver.satisfies(version, `>=${needed.atLeast}`)) return undefined;
  const found = python
    ? `${python.executable} is ${version ?? 'of an unknown version'}`
    : 'no python3 was found that runs';
  return `${subject}, which needs Python ${needed.atLeast} or newer, and ${found}. Put such a python3 first on PATH, and submit again.`;
}

/** A build is the platform, the architecture and Python's `sys.version`. */
function versionOf(build: string): string | undefined {
  return / (\d+\.\d+\.\d+)/.exec(build)?.[1];
}
