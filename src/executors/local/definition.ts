import type { ExecutorDefinition } from '../definition.ts';
import { LocalExecutor } from './local-executor.ts';

export const local: ExecutorDefinition = {
  name: 'local',
  capabilities: {
    runsOnServer: true,
    usesServerGpus: true,
    usesContainers: false,
    allocatesCpusAndMemory: false,
    endsJobs: false,
    queuesNodes: false,
    exportsImages: false,
  },
  create: (_, { privateRoot, logFile }) => new LocalExecutor(privateRoot, logFile),
};
