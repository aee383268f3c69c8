import { existsSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import type { RuntimeStatus } from '../../contract/api/submission.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import type { JobSpec } from '../../contract/job-spec.ts';
import { servedEnvironments } from '../../contract/run-environment.ts';
import { LAYER_VARIABLE, type Runtime } from '../../contract/runtime.ts';
import { traitsOf } from '../../environments/drivers/catalog/lookup.ts';
import { notableAmong, readAdded } from '../../installation/added-packages.ts';
import type { HomeLayout } from '../../installation/home.ts';
import { PythonFailure } from '../../isolation/ask-python.ts';
import { detectRuntime, installedVersions } from '../../isolation/runtime.ts';
import { RECIPES } from '../../recipes/catalog/catalog.ts';
import type { Recipe } from '../../recipes/recipe.ts';
import type { Services } from '../services/services.ts';
import type { Settings } from '../settings/schema.ts';

type Found =
  | { python: string; packages: Record<string, string>; layer?: string; problem?: undefined }
  | { python?: undefined; packages?: undefined; problem: string };

/** Null for a method that runs on the submitter's own Python. */
export async function admitMethodRuntime(
  home: HomeLayout,
  settings: Settings,
  recipe: Recipe,
): Promise<Runtime | null> {
  if (!recipe.runtime) return null;
  const found = await findPython(home, settings, recipe, recipe.runtime.distribution);
  if (found.problem !== undefined) throw new TrainplaneError('runtime_unavailable', found.problem);
  const runtime = await detectRuntime([homedir()], found.python);
  const { layer, packages } = found;
  const programs = layer && existsSync(join(layer, 'bin')) ? [join(layer, 'bin')] : [];
  return {
    ...runtime,
    path: runtime.path.toSpliced(1, 0, ...programs),
    env: { ...runtime.env, [LAYER_VARIABLE]: layer ?? '/dev/null' },
    ...(Object.keys(packages).length > 0 && { packages }),
  };
}

/** The server's own runtime, for a job whose submitter sent none. In a container, plugins use the image's Python. */
export function admitServerRuntime(
  { machine }: Services,
  job: Pick<JobSpec, 'environments' | 'containers'>,
): Promise<Runtime> {
  const needsPython = !job.containers && servedEnvironments(job).some(({ serving }) => traitsOf(serving).needs.python);
  return machine.runtime({ needsPython });
}

export function listRuntimes(home: HomeLayout, settings: Settings): Promise<RuntimeStatus[]> {
  const describe = async (recipe: Recipe, distribution: string): Promise<RuntimeStatus> => {
    const { python = null, problem = null, packages = {} } = await findPython(home, settings, recipe, distribution);
    const image = settings.runtimes[recipe.runtimeId]?.image;
    return { method: recipe.name, runtime_id: recipe.runtimeId, python, image, problem, packages };
  };
  return Promise.all(
    RECIPES.flatMap((recipe) => (recipe.runtime ? describe(recipe, recipe.runtime.distribution) : [])),
  );
}

async function findPython(home: HomeLayout, settings: Settings, recipe: Recipe, distribution: string): Promise<Found> {
  const { name, runtimeId, frameworkVersion } = recipe;
  const mapped = settings.runtimes[runtimeId];
  const manual = recipe.runtime?.manualInstall;
  const advice =
    `On the server's machine, ${manual ? `${manual}, and` : `run "tp runtime install ${name}", or`} in server.yaml set ` +
    `runtimes.${runtimeId}.python to an environment with ${distribution} ${frameworkVersion}.`;
  const place = mapped?.python ?? join(home.runtimes, runtimeId);
  if (!existsSync(place)) {
    const why = mapped?.python
      ? `is set to ${place}, which does not exist`
      : mapped?.image
        ? `is the image ${mapped.image}, and only Docker and Kubernetes profiles run images`
        : 'is not installed';
    return { problem: `${name} needs the runtime ${runtimeId}, which ${why}. ${advice}` };
  }
  const python = statSync(place).isDirectory() ? join(place, 'bin', 'python') : place;
  const added = readAdded(dirname(dirname(python)));
  const names = [distribution, ...Object.keys(recipe.runtime?.extras ?? {}), ...notableAmong(added)];
  const versions = await installedVersions(python, names).catch((failure: PythonFailure) => failure);
  if (versions instanceof PythonFailure) {
    const problem = `${name} needs the runtime ${runtimeId}, but ${versions.message}`;
    return { problem: versions.isSlow ? problem : `${problem} ${advice}` };
  }
  const { [distribution]: version, ...packages } = versions;
  // Another layer may have become the current one while Python was asked.
  for (const name of notableAmong(added)) if (added.versions[name]) packages[name] = added.versions[name];
  // A local build's "+cu128" is still that release.
  if (version?.split('+')[0] === frameworkVersion) return { python, packages, layer: added.layer };
  const has = version ? `has ${distribution} ${version}` : `does not have ${distribution}`;
  return { problem: `${name} is pinned to ${distribution} ${frameworkVersion}, and ${place} ${has}. ${advice}` };
}
