import { TrainplaneError } from './errors.ts';
import type { Manifest } from './manifest.ts';
import type { Split } from './operation.ts';
import type { PluginEntry } from './plugin-entry.ts';
import { parsePluginEntry } from './plugin-entry.ts';

/** All that an episode server is told of a manifest. It names one split, and says nothing of the other. */
export interface Serving {
  /** Names the driver that opens its episodes. */
  driver: string;
  name: string;
  version: string;
  description?: string;
  split: Split;
  /** The split's own folder of files, relative to the environment. */
  files?: string;
  tools?: string;
  verifier: NonNullable<Manifest['verifier']>;
  reward_range?: [number, number];
  unreadable_reply?: Manifest['unreadable_reply'];
  sandbox_required: boolean;
  max_steps?: number;
  max_workers: number;
  timeouts: { tool: number; verify: number };
}

/** Refuses an environment that cannot be served for this split. `label` names it in messages. */
export function servingOf(manifest: Manifest, split: Split, label: string): Serving {
  const { name, version, description, protocol, verifier, tools, max_steps, max_workers, timeouts } = manifest;
  if (!['openenv', 'nemo-gym'].includes(protocol) || !verifier) throw unsupportedProtocol(manifest, label);
  if (!manifest.tasks?.[split]) {
    const why =
      split === 'eval' ? 'an evaluation never falls back on training tasks' : 'training never gets held-out tasks';
    throw new TrainplaneError(
      'split_not_declared',
      `${label} declares no ${split} split, and ${why}. ` +
        `Add "tasks.${split}" to its environment.yaml and push a new version.`,
    );
  }
  return {
    driver: 'native',
    name,
    version,
    description,
    split,
    files: manifest.files?.[split],
    tools,
    verifier,
    reward_range: manifest.reward_range,
    unreadable_reply: manifest.unreadable_reply,
    sandbox_required: manifest.sandbox?.required ?? false,
    max_steps,
    max_workers,
    timeouts,
  };
}

/** The environment's own code: its tools, and its verifier unless that is built in or elsewhere. */
export function pluginsOf({ tools, verifier }: Serving): PluginEntry[] {
  return [tools, verifier.kind === 'plugin' && verifier.entry].flatMap(
    (entry) => (entry && parsePluginEntry(entry)) || [],
  );
}

export function usesPython(serving: Serving): boolean {
  return pluginsOf(serving).some(({ language }) => language === 'python');
}

function unsupportedProtocol({ protocol }: Manifest, label: string): TrainplaneError {
  const why =
    protocol === 'openenv-image'
      ? "Trainplane does not host other parties' containers"
      : 'that is not served from here';
  return new TrainplaneError(
    'protocol_unsupported',
    `${label} uses the protocol "${protocol}", and ${why}. Publish its tasks and verifier with "protocol: openenv".`,
  );
}
