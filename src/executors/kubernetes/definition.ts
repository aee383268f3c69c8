import type { ExecutorDefinition } from '../definition.ts';
import { KubernetesExecutor } from './kubernetes-executor.ts';
import { type KubernetesSettings, kubernetesProfile, kubernetesSettings } from './settings.ts';

export const kubernetes: ExecutorDefinition<KubernetesSettings> = {
  name: 'kubernetes',
  capabilities: {
    runsOnServer: false,
    usesServerGpus: false,
    usesContainers: true,
    allocatesCpusAndMemory: true,
    endsJobs: true,
    queuesNodes: true,
    exportsImages: false,
  },
  settings: kubernetesSettings,
  profileKeys: kubernetesProfile.shape,
  create: (settings) => new KubernetesExecutor(settings),
};
