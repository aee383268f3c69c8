import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { cp, mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { TrainplaneError } from '../../contract/errors.ts';
import { HARNESS_PROGRAM } from '../../contract/harness.ts';
import type { Harness, ServedEnvironment } from '../../contract/job-spec.ts';
import { formatReference } from '../../contract/reference.ts';
import { BUNDLE_SOURCE } from '../../environments/bundle.ts';
import { chownTree } from '../../files/trees.ts';
import { freePort } from '../../isolation/listen.ts';
import type { Mount } from '../../isolation/mounts.ts';
import type { RunnerContext } from '../context/context.ts';
import { fetchArchive } from '../context/fetch.ts';
import { bundleDirOf } from './site.ts';

const ENTRYPOINT_CALLER = '_call_entrypoint.py';

/** Fills $TUNEPLANE_JOB_ENVIRONMENT_DIR for a `nemo-gym` environment, whose episode server is up at `url`. */
export async function prepareGym(
  context: RunnerContext,
  environment: ServedEnvironment | null,
  url: string | undefined,
  signal: AbortSignal,
): Promise<Mount[]> {
  if (!environment?.harness || !url) return [];
  const dir = context.layout.environment;
  const { HARNESS_FOLDER, writeGymFiles } = await import('../../episodes/wire/nemo-gym/write-files.ts');
  await writeGymFiles({
    dir,
    serving: environment.serving,
    url,
    // Gym's servers answer anyone on the host, and this is all that keeps another job from playing this run's tasks.
    episodeKey: randomBytes(16).toString('hex'),
    headPort: await freePort(),
    entrypoint: await placeHarness(context, environment.harness, join(dir, HARNESS_FOLDER), signal),
  });
  const user = context.config.jobUser;
  if (user) await chownTree(dir, user);
  // Gym writes beside the rows when it collates them.
  return [{ source: dir, access: 'write' }];
}

/** Resolves to the program that starts it. */
async function placeHarness(context: RunnerContext, harness: Harness, into: string, signal: AbortSignal) {
  await mkdir(into, { recursive: true });
  if ('path' in harness) {
    const target = harness.path.endsWith('.py') ? join(into, HARNESS_PROGRAM) : into;
    await cp(join(bundleDirOf(context), BUNDLE_SOURCE, harness.path), target, { recursive: true });
    return HARNESS_PROGRAM;
  }
  const label = `The harness ${formatReference(harness.plugin)}`;
  await fetchArchive(context, { label, digest: harness.plugin.archive_digest, into }, signal);
  if (harness.entrypoint) {
    const call = `pkgutil.resolve_name(${JSON.stringify(harness.entrypoint)})()`;
    await writeFile(join(into, ENTRYPOINT_CALLER), `import pkgutil\n\n${call}\n`);
    return ENTRYPOINT_CALLER;
  }
  if (existsSync(join(into, HARNESS_PROGRAM))) return HARNESS_PROGRAM;
  throw new TrainplaneError(
    'failed',
    `${label} has no ${HARNESS_PROGRAM}, and its plugin.yaml no entrypoint. Add one, and publish a new version.`,
  );
}
