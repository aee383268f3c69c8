import { TrainplaneError } from './errors.ts';
import type { Manifest } from './manifest.ts';
import type { Split } from './operation.ts';
import { parsePluginEntry } from './plugin-entry.ts';

/** All that an episode server is told of a manifest. It names one split, and says nothing of the other. */
export interface Serving {
  name: string;
  version: string;
  description?: string;
  split: Split;
  /** The split's own folder of files, relative to the environment. */
  files?: string;
  tools?: string;
  verifier: { kind: 'plugin'; entry: string };
  max_steps?: number;
  max_workers: number;
  timeouts: { tool: number; verify: number };
}

/** Refuses an environment that cannot be served for this split. `label` names it in messages. */
export function servingOf(manifest: Manifest, split: Split, label: string): Serving {
  const { name, version, description, protocol, verifier, tools, max_steps, max_workers, timeouts } = manifest;
  if (protocol !== 'openenv') throw unsupportedProtocol(manifest, label);
  if (!manifest.tasks?.[split]) {
    throw new TrainplaneError(
      'split_not_declared',
      `${label} declares no ${split} split, and an evaluation never falls back on training tasks. ` +
        `Add "tasks.${split}" to its environment.yaml and push a new version.`,
    );
  }
  if (manifest.sandbox?.required) {
    throw new TrainplaneError(
      'sandbox_unavailable',
      `${label} declares sandbox.required, and there is no sandbox provider; model-written code never runs in the ` +
        'training container instead. Ask an administrator to set TUNEPLANE_SANDBOX_IMAGE on a release of ' +
        'Trainplane that has a sandbox, which this one does not.',
    );
  }
  if (verifier?.kind !== 'plugin') {
    throw new TrainplaneError(
      'verifier_unsupported',
      `${label} is scored by a verifier of kind "${verifier?.kind}", and this release runs only "plugin". ` +
        'Use a built-in verifier or a function in plugin/.',
    );
  }
  return {
    name,
    version,
    description,
    split,
    files: manifest.files?.[split],
    tools,
    verifier,
    max_steps,
    max_workers,
    timeouts,
  };
}

export function usesPython(serving: Serving): boolean {
  return [serving.tools, serving.verifier.entry].some(
    (entry) => entry && parsePluginEntry(entry)?.language === 'python',
  );
}

function unsupportedProtocol({ protocol }: Manifest, label: string): TrainplaneError {
  const why =
    protocol === 'openenv-image'
      ? "Trainplane does not host other parties' containers"
      : 'this release serves only "openenv"';
  return new TrainplaneError(
    'protocol_unsupported',
    `${label} uses the protocol "${protocol}", and ${why}. Publish its tasks and verifier with "protocol: openenv".`,
  );
}
