import type { ExecutorDefinition } from '../definition.ts';
import { DockerExecutor } from './docker-executor.ts';
import { type DockerSettings, dockerSettings } from './settings.ts';

export const docker: ExecutorDefinition<DockerSettings> = {
  name: 'docker',
  capabilities: {
    runsOnServer: false,
    usesServerGpus: true,
    usesContainers: true,
    allocatesCpusAndMemory: true,
    endsJobs: false,
    queuesNodes: false,
    exportsImages: true,
  },
  settings: dockerSettings,
  create: (settings) => new DockerExecutor(settings),
};
