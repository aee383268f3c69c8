import * as z from 'zod';
import { TrainplaneError } from '../contract/errors.ts';
import type { WorkspaceChoice } from '../contract/workspace.ts';
import { bubblewrap, bubblewrapSettings } from './bubblewrap/definition.ts';
import { kubernetes } from './kubernetes/definition.ts';
import { kubernetesWorkspaces } from './kubernetes/settings.ts';
import type { ProviderDefinition } from './provider.ts';

const PROVIDERS: Record<string, ProviderDefinition<never>> = { bubblewrap, kubernetes };

export const DEFAULT_CHOICE = { kind: 'bubblewrap' } as const;

/** The `workspaces` of server.yaml. */
export const workspaceSettings = z
  .discriminatedUnion(
    'kind',
    [bubblewrapSettings, kubernetesWorkspaces],
    `write one of ${Object.keys(PROVIDERS).join(', ')}.`,
  )
  .default(DEFAULT_CHOICE);

export function definitionOf({ kind }: WorkspaceChoice): ProviderDefinition {
  if (PROVIDERS[kind]) return PROVIDERS[kind] as ProviderDefinition;
  throw new TrainplaneError(
    'sandbox_unavailable',
    `This version of Trainplane has no workspaces on ${kind}. Upgrade it.`,
  );
}
