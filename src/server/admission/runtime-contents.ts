// The rule about what a method's runtime has installed. An image cannot be looked into, so its job finds out as it starts.

import { TrainplaneError } from '../../contract/errors.ts';
import type { JobSpec } from '../../contract/job-spec.ts';
import { installedVersion, installedVersions } from '../../isolation/runtime.ts';
import { findRecipe, runtimeOwnerOf } from '../../recipes/catalog/catalog.ts';
import { resolveConfig } from '../../recipes/config.ts';
import { extrasNeeded } from '../../recipes/extras.ts';
import { trackersNeeded } from '../../recipes/trackers.ts';

export async function requireRuntimeContents(spec: JobSpec): Promise<void> {
  const { resources, operation, experiment } = spec;
  const python = spec.method_runtime?.python?.executable;
  if (!python || spec.command.length === 0 || operation === 'export') return;
  const recipe = findRecipe(spec.recipe.name);
  const config = resolveConfig(recipe, { experiment, config: spec.config, set: [] }).values;
  const { name: method, runtime } = runtimeOwnerOf(recipe, config);
  const refuse = (message: string) => new TrainplaneError('runtime_unavailable', message);
  const install = (flags: string) => `On the server's machine, run "tp runtime install ${method} ${flags}"`;

  const torch = resources.gpus > 0 && !resources.emulated ? await installedVersion(python, 'torch') : undefined;
  if (torch?.endsWith('+cpu')) {
    throw refuse(
      `The profile ${resources.profile} has GPUs, and ${python} has PyTorch ${torch}, which cannot use them. ` +
        `${install('--torch-backend pypi')}, or give that Python a CUDA build.`,
    );
  }
  if (operation !== 'train' || !runtime) return;
  const extras = extrasNeeded(runtime, config, resources.overrides).map(({ name, key }) => ({ key, packages: [name] }));
  const needs = [...extras, ...trackersNeeded(runtime, config, resources.overrides)];
  if (needs.length === 0) return;
  const present = await installedVersions(
    python,
    needs.flatMap(({ packages }) => packages),
  );
  const unmet = needs.filter(({ packages }) => !packages.some((name) => present[name]));
  if (unmet.length === 0) return;
  const names = [...new Set(unmet.map(({ packages }) => packages[0]))];
  const keys = [...new Set(unmet.map(({ key }) => `"${key}"`))];
  const adding = runtime.manualInstall
    ? 'Install that into it'
    : `${install(names.map((name) => `--with ${name}`).join(' '))}, or use pip if server.yaml names that Python`;
  throw refuse(
    `${keys.join(' and ')} ${keys.length > 1 ? 'need' : 'needs'} ${names.join(' and ')}, which ${python} does not have. ` +
      `${adding}. Or turn ${keys.join(' and ')} off.`,
  );
}
