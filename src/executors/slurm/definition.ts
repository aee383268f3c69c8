import type { ExecutorDefinition } from '../definition.ts';
import { type SlurmSettings, slurmProfile, slurmSettings } from './settings.ts';
import { SlurmExecutor } from './slurm-executor.ts';

export const slurm: ExecutorDefinition<SlurmSettings> = {
  name: 'slurm',
  capabilities: {
    runsOnServer: false,
    usesServerGpus: false,
    usesContainers: false,
    allocatesCpusAndMemory: true,
    endsJobs: true,
    queuesNodes: false,
    exportsImages: false,
  },
  settings: slurmSettings,
  profileKeys: slurmProfile.shape,
  create: (settings, { privateRoot }) => new SlurmExecutor(settings, privateRoot),
};
