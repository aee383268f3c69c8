// The rules about where a job runs.

import { TrainplaneError } from '../../contract/errors.ts';
import type { Containers } from '../../contract/executor.ts';
import type { IsolationMode } from '../../contract/isolation.ts';
import type { JobSpec } from '../../contract/job-spec.ts';
import { formatReference } from '../../contract/reference.ts';
import { servedEnvironments } from '../../contract/run-environment.ts';
import { traitsOf } from '../../environments/drivers/catalog/lookup.ts';
import { capabilitiesOf } from '../../executors/catalog/lookup.ts';
import { engineAddress } from '../../executors/catalog/settings.ts';
import { isWithin, resolveLinks } from '../../files/paths.ts';
import type { Recipe } from '../../recipes/recipe.ts';
import { listUsers } from '../accounts/users.ts';
import type { Services } from '../services/services.ts';
import type { Settings } from '../settings/schema.ts';

type Job = Pick<JobSpec, 'resources' | 'environments' | 'containers'>;

/** Null for an executor that runs no images. `asked` is the submitter's `--image`; a run with no job has no runtime. */
export function admitContainers(
  settings: Settings,
  { executor, profile }: JobSpec['resources'],
  { runtimeId, asked }: { runtimeId?: string; asked?: string } = {},
): Containers | null {
  const refuse = (message: string) => new TrainplaneError('runtime_unavailable', message);
  if (!capabilitiesOf({ executor }).usesContainers) {
    if (!asked) return null;
    throw refuse(
      `The ${executor} executor runs no images. Leave out --image, or choose a Docker or Kubernetes profile.`,
    );
  }
  const own = settings.profiles[profile]?.image;
  const { runner_image = own, bubblewrap = false } = engineAddress(executor, settings.executors);
  const image = asked ?? (runtimeId ? (settings.runtimes[runtimeId]?.image ?? own) : runner_image);
  if (!runner_image)
    throw refuse(
      `The profile ${profile} has no image for the runner. Ask an administrator to set its "image", or executors.${executor}.runner_image.`,
    );
  if (!image) throw refuse(`The profile ${profile} has no image. Give one with --image.`);
  return { image, runner_image, bubblewrap };
}

/** How the job will be confined. A server with several users refuses a job whose code would run unconfined. */
export async function admitIsolation(services: Services, settings: Settings, job: Job): Promise<IsolationMode> {
  const { executor } = job.resources;
  const tolerate = async (problem: string, remedy: string) => {
    if (settings.allow_unconfined || (await listUsers(services.db)).length === 1) return;
    throw new TrainplaneError(
      'isolation_unavailable',
      `${problem} An administrator can ${remedy}, or accept that with "allow_unconfined: true" in server.yaml.`,
    );
  };
  if (capabilitiesOf(job.resources).usesContainers) {
    const withPlugins = servedEnvironments(job).find(({ serving }) => traitsOf(serving).needs.confinement);
    if (withPlugins && !job.containers?.bubblewrap) {
      const problem = `The plugins of ${formatReference(withPlugins)} cannot be confined, and could use their runner's credential.`;
      await tolerate(problem, `set executors.${executor}.bubblewrap`);
    }
    return 'container';
  }
  const problem = await confinementProblem(services, settings, executor);
  if (!problem) return 'bubblewrap';
  await tolerate(
    `Jobs cannot be confined: ${problem}. This server has several users, whose jobs could then read each other's files and held-out tasks.`,
    'install bubblewrap',
  );
  return 'none';
}

export async function requireExecutorCanRun(
  services: Services,
  settings: Settings,
  spec: JobSpec,
  recipe: Pick<Recipe, 'name' | 'spansNodes'>,
): Promise<void> {
  const { resources, containers } = spec;
  const { executor, profile, nodes } = resources;
  if (capabilitiesOf(resources).runsOnServer) return;
  const refuse = (message: string) => new TrainplaneError('profile_invalid', message);
  if (process.platform !== 'linux')
    throw refuse(`The ${executor} executor needs a server on Linux, since its jobs get the server's own Node.`);
  if (nodes > 1 && !recipe.spansNodes)
    throw refuse(
      `${recipe.name} runs on one node, and this job would have ${nodes}. Ask for no more GPUs than one has.`,
    );
  // An engine can mount a folder, but cannot cover a part of it as bubblewrap does.
  const secret = services.machine.hidden;
  const leaky =
    containers &&
    resources.mounts.find(({ path }) => secret.some((folder) => isWithin(resolveLinks(folder), resolveLinks(path))));
  if (leaky)
    throw refuse(
      `The profile ${profile} mounts ${leaky.path}, which holds the server's own files. Ask an administrator to mount less.`,
    );
  const objection = await services.executors.at(engineAddress(executor, settings.executors)).objection?.(spec);
  if (objection)
    throw refuse(
      `The ${executor} executor cannot run this (${objection}). Ask for less, or have the profile ${profile} corrected.`,
    );
}

/** Only the server's own machine can be probed. Elsewhere the settings say whether the nodes have bubblewrap. */
async function confinementProblem(
  { machine }: Services,
  settings: Settings,
  executor: string,
): Promise<string | undefined> {
  if (!capabilitiesOf({ executor }).runsOnServer)
    return engineAddress(executor, settings.executors).bubblewrap
      ? undefined
      : `executors.${executor}.bubblewrap is off`;
  const probe = await machine.confinement(settings);
  return probe.confinement ? undefined : probe.problem;
}
