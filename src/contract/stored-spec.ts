// A spec outlives the build that wrote it. Every spec that is read from the database or from the server comes through
// here, and is upgraded one version at a time. Stored specs are never rewritten.
import * as z from 'zod';
import { TrainplaneError } from './errors.ts';
import { type JobSpec, type RemoteEnvironment, type ServedEnvironment, SPEC_VERSION } from './job-spec.ts';
import { DEFAULT_RUN_LIMITS } from './limits.ts';
import { isMix } from './mix.ts';
import { soleRemoteEnvironment, soleServedEnvironment } from './run-environment.ts';
import { specSchema } from './spec-schema.ts';

type Fields = Record<string, unknown>;

export type SpecWithVersion1Fields = JobSpec & {
  environment: ServedEnvironment | null;
  remote_environment: RemoteEnvironment | null;
};

/** Each turns a spec of that version into one of the next. A released upgrade never changes. */
const UPGRADES: Record<number, (spec: Fields) => Fields> = { 1: fromVersion1 };

const versioned = z.looseObject({ spec_version: z.int().positive() });
const version1 = z.looseObject({
  environment: z.looseObject({ serving: z.looseObject({}) }).nullable(),
  remote_environment: z.looseObject({}).nullable(),
  supervision: z.looseObject({}),
});

/** Takes JSON that has been parsed already. `subject` starts an error's message, as in "The spec of run-abc". */
export function readSpec(stored: unknown, subject: string): JobSpec {
  return reading(subject, () => upgrade(stored, subject));
}

export function parseSpec(json: string, subject: string): JobSpec {
  return reading(subject, () => upgrade(JSON.parse(json), subject));
}

export function parseSpecs(json: string, subject: string): JobSpec[] {
  const stored = reading(subject, () => z.array(z.unknown()).parse(JSON.parse(json)));
  return stored.map((spec) => readSpec(spec, subject));
}

/**
 * A spec as it is stored and sent. Runners of 0.2.0 ignore `spec_version`, and may still be running after
 * an upgrade. Without these two fields they would run a job with no environment. A mix has neither, so that no
 * such runner could train on a part of it.
 */
export function withVersion1Fields(spec: JobSpec): SpecWithVersion1Fields {
  if (isMix(spec)) return { ...spec, environment: null, remote_environment: null };
  return { ...spec, environment: soleServedEnvironment(spec), remote_environment: soleRemoteEnvironment(spec) };
}

function upgrade(stored: unknown, subject: string): JobSpec {
  let spec: Fields = versioned.parse(stored);
  while (spec.spec_version !== SPEC_VERSION) {
    const toNext = UPGRADES[Number(spec.spec_version)];
    if (!toNext) {
      throw new TrainplaneError(
        'failed',
        `${subject} has version ${spec.spec_version}, and this build knows only up to ${SPEC_VERSION}. Upgrade Trainplane.`,
      );
    }
    spec = toNext(spec);
  }
  specSchema.parse(spec);
  const { environment: _served, remote_environment: _remote, ...current } = spec;
  return current as unknown as JobSpec;
}

/** Releases 0.1.0 and 0.2.0 wrote version 1. It had at most one environment, and 0.1.0 gave a run no limits. */
function fromVersion1(spec: Fields): Fields {
  const { environment, remote_environment: remote, supervision } = version1.parse(spec);
  const served = environment && { ...environment, serving: { ...environment.serving, driver: 'native' } };
  return {
    ...spec,
    spec_version: 2,
    environments: [served, remote].filter((one) => one !== null),
    supervision: { ...supervision, limits: supervision.limits ?? DEFAULT_RUN_LIMITS },
  };
}

function reading<Result>(subject: string, read: () => Result): Result {
  try {
    return read();
  } catch (cause) {
    if (!(cause instanceof SyntaxError || cause instanceof z.ZodError)) throw cause;
    // JSON.parse quotes the text in its message, and a spec may hold a key that was passed by --env-var.
    const [issue] = cause instanceof z.ZodError ? cause.issues : [];
    const problem = issue ? [issue.path.join('.'), issue.message].filter(Boolean).join(': ') : 'it is not JSON';
    throw new TrainplaneError(
      'failed',
      `${subject} is damaged (${problem}). Ask an administrator to restore the database from a backup.`,
    );
  }
}
