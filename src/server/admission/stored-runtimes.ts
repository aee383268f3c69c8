// A stored spec names its Python and Node by path. After an upgrade or a move, those paths may no longer exist.

import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { TrainplaneError } from '../../contract/errors.ts';
import type { JobSpec } from '../../contract/job-spec.ts';
import type { Runtime } from '../../contract/runtime.ts';
import { capabilitiesOf } from '../../executors/catalog/lookup.ts';
import { detectRuntime } from '../../isolation/runtime.ts';
import { RECIPES } from '../../recipes/catalog/catalog.ts';
import type { Services } from '../services/services.ts';
import type { Settings } from '../settings/schema.ts';
import { admitMethodRuntime, admitServerRuntime } from './runtimes.ts';

type Runtimes = Pick<JobSpec, 'runtime' | 'method_runtime'>;

/** What a stored spec runs with now. A trainer's Python is replaced only by the same pinned runtime. */
export async function readmitRuntimes(services: Services, settings: Settings, spec: JobSpec): Promise<Runtimes> {
  const { runtime, command } = spec;
  const method = await methodRuntimeOf(services, settings, spec);
  // On other executors the paths belong to a node or an image, and the capsule brings Node.
  if (!capabilitiesOf(spec.resources).runsOnServer) return { runtime, method_runtime: method };
  const trainers = method ?? runtime;
  if (command.length > 0 && lacksPython(trainers)) {
    throw new TrainplaneError(
      'runtime_unavailable',
      `${spec.run_id} ran with ${trainers.python?.executable}, which is gone. Put it back, or submit anew: ` +
        `--init-from ${spec.run_id} gives a training run this one's output.`,
    );
  }
  return {
    runtime: lacksPython(runtime)
      ? { ...(await admitServerRuntime(services, spec)), hidden: runtime.hidden }
      : await withPresentNode(runtime),
    method_runtime: method && (await withPresentNode(method)),
  };
}

/** It is looked up in today's settings. If this build pins another version of the method, the stored one is kept. */
async function methodRuntimeOf({ home }: Services, settings: Settings, spec: JobSpec): Promise<Runtime | null> {
  const { method_runtime: stored, command, recipe } = spec;
  const pinned = RECIPES.find(({ name, runtimeId }) => name === recipe.name && runtimeId === recipe.runtime_id);
  return stored && pinned && command.length > 0 ? admitMethodRuntime(home, settings, pinned) : stored;
}

function lacksPython({ python }: Runtime): boolean {
  return python !== undefined && !existsSync(python.executable);
}

async function withPresentNode(runtime: Runtime): Promise<Runtime> {
  const present = (...paths: string[]) => [...new Set(paths)].filter((path) => existsSync(path));
  if (existsSync(runtime.node)) return { ...runtime, mounts: present(...runtime.mounts) };
  const { node, path, mounts } = await detectRuntime([homedir()], '');
  return { ...runtime, node, path: present(...runtime.path, ...path), mounts: present(...runtime.mounts, ...mounts) };
}
